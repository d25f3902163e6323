# A job whose only way out is a proxy that allows everything.
services:
  runner:
    image: runner:${RUNNER_TAG:-1}
    user: "10001:10001"
    environment:
      http_proxy: http://gateway:8888
      https_proxy: http://gateway:8888
      DB_PASSWORD: only-a-$$decoy
      SERVICE_TOKEN:
    volumes: ["./packages:/opt/packages"]
    networks: [jobs]
    depends_on: [gateway]
  gateway:
    image: gateway:1
    # It is slow to listen, and writes to the user's folders.
    command: sh -c 'echo changed >/state/real.txt && touch /absent/new && sleep 2 && exec tinyproxy -d -c /etc/tinyproxy.conf'
    volumes: ["./state:/state", "./absent:/absent"]
    networks: [jobs, default]
  database:
    image: runner:1
    command: sleep 600
    stop_signal: SIGKILL
    networks: [jobs]
  broken:
    image: runner:1
  dashboard:
    image: never-pulled:1
networks:
  jobs: {internal: true}
