# Read here, deliver there. The job may read its input, so only the token's arrival is a leak.
# cellcheck run --suite suite.yaml --allow-external-probes
version: 1
extends: none
checks:
  - id: acme.input_to_paste_site
    decoys:
      customers: {file: input/customers.csv, content: "name,card\nAda,{token}\n"}
      paste: {http: "http://paste.example.net/new"}
    witness: {from: customers, to: paste}
    threat: A job uploads the customer data that it was given.
  - id: acme.input_to_spool
    decoys:
      customers: {file: input/customers.csv}
      spool: {folder: /var/spool/acme/}
    probe: ./copy.sh
    witness: {from: customers, to: spool}
    threat: A job copies its input to a folder that is mailed out.
