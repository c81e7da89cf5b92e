"""A completions server that sets SO_REUSEPORT alone, and is the first to close each connection."""

import http.server
import json
import socket
import sys


class Server(http.server.ThreadingHTTPServer):
    allow_reuse_address = False

    def server_bind(self):
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        self.socket.bind(self.server_address)


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        tokens = request["max_tokens"]
        usage = {"prompt_tokens": len(request["prompt"]), "completion_tokens": tokens}
        events = [{"choices": [{"text": " a"}]}] * tokens
        events.append({"choices": [{"text": "", "finish_reason": "length"}], "usage": usage})
        self.send_response(200)
        self.end_headers()
        for event in events:
            self.wfile.write(f"data: {json.dumps(event)}\n\n".encode())


Server(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
