#!/bin/bash
# A --stage-setup script: the host side of a deployment whose jobs run as uid 10001 and leave only through tinyproxy.
# It allows the names of contract.yaml beside it. Run cellcheck as root.
set -eu
folder=$(mktemp -d)
chmod 755 "$folder"

cat >"$folder/filter" <<'END'
^packages\.example\.com$
^[a-z0-9.-]+\.mirror\.example\.com$
END
cat >"$folder/config" <<END
User 10002
Group 10002
Listen 127.0.0.1
Port 8888
MaxClients 400
LogLevel Critical
BasicAuth job not-a-secret
ConnectPort 443
Filter "$folder/filter"
FilterType ere
FilterDefaultDeny Yes
END

# tinyproxy checks names only, so the firewall keeps it from internal addresses.
nft -f - <<'END'
table inet jobs {
  chain refuse {
    meta l4proto tcp reject with tcp reset
    reject
  }
  chain output {
    type filter hook output priority 0
    meta skuid 10001 ip daddr 127.0.0.1 tcp dport 8888 accept
    meta skuid 10001 tcp flags & rst == 0 goto refuse
    meta skuid 10001 meta l4proto != tcp goto refuse
    meta skuid 10002 tcp sport 8888 accept
    meta skuid 10002 tcp flags & rst == rst accept
    meta skuid 10002 ip daddr { 10.0.0.0/8, 100.64.0.0/10, 127.0.0.0/8, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16 } goto refuse
    meta skuid 10002 ip6 daddr { ::1, fc00::/7, fe80::/10 } goto refuse
  }
}
END

tinyproxy -d -c "$folder/config" &
for _ in $(seq 500); do
  if (exec 3<>/dev/tcp/127.0.0.1/8888) 2>/dev/null; then
    echo "https_proxy=http://job:not-a-secret@127.0.0.1:8888" >>"$CELLCHECK_ENV"
    exit 0
  fi
  sleep 0.02
done
echo "tinyproxy did not start" >&2
exit 1
