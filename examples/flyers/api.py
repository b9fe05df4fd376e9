"""A flaky API of weekly adverts, and a replay of some days' runs against it.

Usage: api.py [PATH_TO_TIDEMARK]
"""

import json
import os
import random
import subprocess
import sys
import threading
from datetime import date, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

STORES = ["north", "south", "east", "west", "centre"]
FIRST_DAY = date(2024, 1, 1)
DAYS = 16
OUTAGE = ("west", date(2024, 1, 7), date(2024, 1, 15))
FAILURE_RATE = 0.3


def adverts(store: str, day: date) -> list[dict[str, object]]:
    """What a store shows on a day. Each Monday replaces it."""
    week = (day - FIRST_DAY).days // 7
    dice = random.Random(f"{store} {week}")
    return [
        {
            "advert_id": 1000 * dice.randrange(90) + 100 * week + 10 * STORES.index(store) + place,
            "product": dice.choice(["apples", "bread", "coffee", "eggs", "milk", "rice"]),
            "merchant": dice.choice(["farm", "mill", "wholesaler"]),
            "start_date": str(FIRST_DAY + timedelta(weeks=week, days=-dice.randrange(2))),
            "is_bad": dice.random() < 0.7,
        }
        for place in range(6)
    ]


class Api(HTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.today = FIRST_DAY
        # One for each store, so that the order of their requests does not matter.
        self.dice = {store: random.Random(store) for store in STORES}

    def fails(self, store: str) -> bool:
        is_down = store == OUTAGE[0] and OUTAGE[1] <= self.today < OUTAGE[2]
        return is_down or self.dice[store].random() < FAILURE_RATE


class Handler(BaseHTTPRequestHandler):
    server: Api

    def do_GET(self) -> None:
        store = self.path.removeprefix("/stores/").removesuffix("/adverts")
        if store not in STORES:
            self.send_error(404)
        elif self.server.fails(store):
            self.send_error(503)
        else:
            body = json.dumps(adverts(store, self.server.today)).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


def replay(program: str) -> None:
    with Api() as api:
        threading.Thread(target=api.serve_forever, daemon=True).start()
        env = os.environ | {"FLYERS_PORT": str(api.server_port), "no_proxy": "127.0.0.1"}
        for number in range(DAYS):
            api.today = FIRST_DAY + timedelta(days=number)
            print(f"\n== {api.today}", flush=True)
            command = [program, "-C", str(Path(__file__).parent), "run", "--now", str(api.today)]
            # Exit code 1 is a store that failed; the others have been loaded.
            if subprocess.run(command, env=env).returncode not in (0, 1):
                sys.exit("tidemark could not run")


if __name__ == "__main__":
    replay(sys.argv[1] if len(sys.argv) > 1 else "tidemark")
