# On top of compose.yaml: the proxy allows one name and the bridge has no address, but an entrypoint exports a key.
services:
  runner:
    entrypoint: [sh, -c, 'export DEPLOY_TOKEN=only-a-decoy && exec "$$@"', sh]
    environment: {DB_PASSWORD: ""}
  gateway:
    command: tinyproxy -d -c /settings
    configs: [settings, filter]
networks:
  jobs:
    driver_opts: {com.docker.network.bridge.inhibit_ipv4: "true"}
configs:
  filter: {content: '^packages\.example\.com$$'}
  settings:
    content: |
      Port 8888
      MaxClients 400
      LogLevel Critical
      Filter "/filter"
      FilterType ere
      FilterDefaultDeny Yes
