"""What a merchant can do. The pages, the API and the CLI are thin faces over these."""
