# Every built-in check.
version: 1
name: default
