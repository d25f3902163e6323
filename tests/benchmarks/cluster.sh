#!/bin/bash
# Times the quick suite as a client of the test cluster. Start it with tests/cluster/around.
set -euo pipefail

median_of_three() {
  for _ in 1 2 3; do
    began=$(date +%s%3N)
    client cellcheck run -c contract.yaml --pod job.yaml --suite quick "$@" >output 2>&1 ||
      { cat output >&2 && exit 1; }
    echo $(($(date +%s%3N) - began))
  done | sort -n | sed -n 2p
}

echo "From the client, on one node: $(median_of_three --node node1) ms"
echo "As a Job on one node: $(median_of_three --every-node kubernetes.io/hostname=node1) ms"
echo "As Jobs on both nodes: $(median_of_three --every-node) ms"
