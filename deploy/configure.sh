#!/bin/sh
# Writes .env, with new random passwords. With a domain T-Minus is served there over HTTPS, and without, on this machine.
set -eu
cd "$(dirname "$0")/.."

fail() { echo "$1" >&2; exit 1; }
secret() { od -An -N24 -tx1 /dev/urandom | tr -d ' \n'; }

domain=${1:-}
domain=${domain#http*://}
domain=${domain%/}
case $domain in *[!A-Za-z0-9.-]* | [.-]*) fail "\"$1\" is not a domain, such as tminus.example.com." ;; esac
[ ! -e .env ] || fail ".env exists already, and holds the keys to your data. Edit it instead."

umask 077
{
    if [ -n "$domain" ]; then
        echo "COMPOSE_PROFILES=https"
        echo "TMINUS_PUBLIC_URL=https://$domain"
    else
        echo "TMINUS_PUBLIC_URL=http://localhost:8714"
        echo "TMINUS_SMTP_URL=smtp://mail:1025?tls=no"
    fi
    echo "WORKERS=2"
    for name in DATABASE_PASSWORD STORAGE_SECRET MAIL_CATCHER_PASSWORD TMINUS_SECRET_KEY TMINUS_METRICS_TOKEN; do
        echo "$name=$(secret)"
    done
} > .env
echo "Wrote .env. Next: docker compose up --detach --build --wait"
