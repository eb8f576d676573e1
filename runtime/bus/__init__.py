"""The topic table, shared rings and ZeroMQ sockets."""
