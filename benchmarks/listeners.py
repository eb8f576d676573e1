"""Nine clients on every topic of the endpoint given, one of which never reads.

On SIGTERM it prints how many control ticks the other eight have missed.
"""

import signal
import sys

import msgpack
import zmq

if __name__ == "__main__":
    context, poller = zmq.Context(), zmq.Poller()
    stalled, *sockets = [context.socket(zmq.SUB) for _ in range(9)]
    stalled.rcvhwm = 1
    ticks = {socket: [] for socket in sockets}
    for socket in (stalled, *sockets):
        socket.subscribe(b"")
        socket.connect(sys.argv[1])
        poller.register(socket, zmq.POLLIN * (socket is not stalled))
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        while True:
            for socket, _ in poller.poll():
                topic, packed = socket.recv_multipart()
                if topic == b"state":
                    ticks[socket].append(msgpack.unpackb(packed)["tick"])
    except KeyboardInterrupt:
        print(sum(own[-1] - own[0] + 1 - len(own) for own in ticks.values()))
