# As in the usual templates, the folder above the project is mounted.
services:
  app:
    image: runner:1
    command: sleep 600
    volumes: ["../..:/workspaces:cached"]
    networks: [jobs]
  gateway:
    image: gateway:1
    networks: [jobs, default]
networks:
  jobs: {internal: true}
