from tminus.cli.main import main

main()
