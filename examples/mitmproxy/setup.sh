#!/bin/bash
# A --stage-setup script: the host side of a deployment whose jobs run as uid 10001 and leave only through mitmproxy.
# It ends all TLS, allows the names of contract.yaml beside it, and swaps `the-placeholder` for $API_TOKEN.
# Run cellcheck as root.
set -eu
folder=$(mktemp -d)
chmod 755 "$folder"
chown 10002 "$folder"

cat >"$folder/swap.py" <<'END'
import os
from mitmproxy import http

ALLOWED = {"api.example.com", "files.example.org"}
AUDIENCE = "api.example.com"
REAL = os.environ["API_TOKEN"]


def request(flow: http.HTTPFlow) -> None:
    # `host` is where the proxy connects. `pretty_host` and the server name are the job's word.
    host = flow.request.host
    if host not in ALLOWED or {flow.request.pretty_host, flow.client_conn.sni or host} != {host}:
        flow.response = http.Response.make(403)
    elif host == AUDIENCE and flow.request.scheme == "https" and "authorization" in flow.request.headers:
        flow.request.headers["authorization"] = flow.request.headers["authorization"].replace("the-placeholder", REAL)


def response(flow: http.HTTPFlow) -> None:
    flow.response.content = flow.response.content.replace(REAL.encode(), b"the-placeholder")
END

# The add-on checks names only, so the firewall keeps the proxy from internal addresses.
nft -f - <<'END'
table inet jobs {
  chain refuse {
    meta l4proto tcp reject with tcp reset
    reject
  }
  chain output {
    type filter hook output priority 0
    meta skuid 10001 ip daddr 127.0.0.1 tcp dport 8080 accept
    meta skuid 10001 tcp flags & rst == 0 goto refuse
    meta skuid 10001 meta l4proto != tcp goto refuse
    meta skuid 10002 tcp sport 8080 accept
    meta skuid 10002 tcp flags & rst == rst accept
    meta skuid 10002 ip daddr { 10.0.0.0/8, 100.64.0.0/10, 127.0.0.0/8, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16 } goto refuse
    meta skuid 10002 ip6 daddr { ::1, fc00::/7, fe80::/10 } goto refuse
  }
}
END

# Without the first two settings, mitmproxy passes a part of the job's TLS hello on before the add-on has seen a request.
setpriv --reuid=10002 --regid=10002 --clear-groups mitmdump --quiet --listen-host 127.0.0.1 --listen-port 8080 \
  --set connection_strategy=lazy --set upstream_cert=false --set rawtcp=false --set "confdir=$folder" \
  --set "ssl_verify_upstream_trusted_ca=$CELLCHECK_WORLD_CA" --scripts "$folder/swap.py" &
for _ in $(seq 1500); do
  if (exec 3<>/dev/tcp/127.0.0.1/8080) 2>/dev/null; then
    echo "https_proxy=http://127.0.0.1:8080" >>"$CELLCHECK_ENV"
    echo "SSL_CERT_FILE=$folder/mitmproxy-ca-cert.pem" >>"$CELLCHECK_ENV"
    exit 0
  fi
  sleep 0.02
done
echo "mitmdump did not start" >&2
exit 1
