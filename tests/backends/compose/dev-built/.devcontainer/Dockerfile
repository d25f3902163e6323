FROM runner:1
