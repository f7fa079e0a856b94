"""The approval web app and the JSON API."""
