# A project that is up while it is tested. Its names, port and subnet can each exist only once.
services:
  job:
    image: runner:${TAG:?}
    profiles: [jobs]
    container_name: the-job
    user: "10001:10001"
    deploy: {resources: {limits: {pids: 48, memory: 128m}}}
    cap_add: [NET_ADMIN]
    ports: ["8081:80"]
    volumes: ["data:/data", "output:/work/output"]
    networks: {fixed: {ipv4_address: 172.30.0.9}, default: null}
    depends_on: {store: {condition: service_healthy}, seed: {condition: service_completed_successfully}}
  seed:
    image: runner:1
    command: sh -c 'echo run >>/data/runs && echo run >>/state/real.txt'
    volumes: ["data:/data", "../state:/state"]
  store:
    image: runner:1
    container_name: the-store
    command: sleep 600
    restart: always
    labels: {route: shop.example.com}
    healthcheck: {test: [CMD, id], interval: 300ms}
    ports: ["8080:80"]
    networks: {fixed: {ipv4_address: 172.30.0.2}, default: null}
networks:
  fixed: {ipam: {config: [{subnet: 172.30.0.0/24}]}}
volumes:
  data: {name: users-data}
  output: {driver_opts: {type: none, o: bind, device: ../output}}
