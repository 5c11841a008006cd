import socket

from completion.base import system


def test_a_connection_of_this_account_is_known_and_a_closed_one_is_not():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        with socket.create_connection(listener.getsockname()) as client:
            accepted, peer = listener.accept()
            # Wine knows a socket's process only once that has used it.
            client.sendall(b"GET")
            assert system.is_own_peer(listener.getsockname(), peer)
        with accepted:
            assert not system.is_own_peer(listener.getsockname(), peer)
