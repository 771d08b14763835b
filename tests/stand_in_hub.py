"""Just enough of the Hub's HTTP API, on loopback, to publish repos and load them again."""

import base64
import hashlib
import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

TOKEN = "stand-in-token"


@dataclass
class Repo:
    private: bool
    commits: dict = field(default_factory=dict)  # sha: {path: bytes}

    def at(self, revision):
        sha = revision if revision in self.commits else next(reversed(self.commits), "0" * 40)
        return sha, self.commits.get(sha, {})


class Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.repos = {}  # (type, id): Repo
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.env = {"HF_ENDPOINT": self.url, "HF_TOKEN": TOKEN, "HF_HUB_OFFLINE": "0", "HF_HUB_DISABLE_XET": "1"}
        threading.Thread(target=self.serve_forever, daemon=True).start()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def reply(self, body, status=200, **headers):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(data), **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data)

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.headers.get("Authorization") != f"Bearer {TOKEN}":
            return self.reply({"error": "This token may not write"}, 403)
        if self.path == "/api/validate-yaml":
            return self.reply({})
        if self.path == "/api/repos/create":
            request = json.loads(body)
            kind, name = request.get("type") or "model", f"{request['organization']}/{request['name']}"
            self.server.repos.setdefault(
                (kind, name), Repo(request.get("private") or request.get("visibility") == "private")
            )
            return self.reply({"url": f"{self.server.url}/{'' if kind == 'model' else kind + 's/'}{name}"})
        kind, name, action = re.match(r"/api/(\w+)s/([^/]+/[^/]+)/([\w-]+)", self.path).groups()
        repo = self.server.repos[kind, name]
        if action == "paths-info":
            wanted = parse_qs(body.decode()).get("paths", [])
            return self.reply([entry for entry in _tree(repo.at("main")[1]) if entry["path"] in wanted])
        if action == "preupload":
            files = json.loads(body)["files"]
            return self.reply(
                {"files": [{"path": f["path"], "uploadMode": "regular", "shouldIgnore": False} for f in files]}
            )
        added = [line["value"] for line in map(json.loads, body.splitlines()) if line["key"] == "file"]
        sha = hashlib.sha1(body).hexdigest()
        repo.commits[sha] = repo.at("main")[1] | {item["path"]: base64.b64decode(item["content"]) for item in added}
        return self.reply({"commitUrl": f"{self.server.url}/{name}/commit/{sha}", "commitOid": sha})

    def do_GET(self):
        url = urlsplit(self.path)
        pattern = r"(/api)?(?:/(model|dataset|space)s)?/([^/]+/[^/]+)(?:/(\w+)/([^/]+)/?(.*))?"
        match = re.fullmatch(pattern, unquote(url.path))
        _, kind, name, action, revision, path = match.groups() if match else [None] * 6
        if (repo := self.server.repos.get((kind or "model", name))) is None:
            return self.reply({}, 404, X_Error_Code="RepoNotFound")
        sha, files = repo.at(revision)
        if action == "tree":
            below = [entry for entry in _tree(files) if entry["path"].startswith(f"{path}/" if path else "")]
            deep = "recursive=true" in url.query.lower()
            return self.reply([entry for entry in below if deep or "/" not in entry["path"][len(path) + 1 :]])
        if action != "resolve":
            return self.reply(
                {"id": name, "sha": sha, "private": repo.private, "siblings": [{"rfilename": f} for f in files]}
            )
        if path not in files:
            return self.reply({}, 404, X_Error_Code="EntryNotFound", X_Repo_Commit=sha)
        return self.reply(files[path], ETag=hashlib.sha1(files[path]).hexdigest(), X_Repo_Commit=sha)

    do_HEAD = do_GET


def _tree(files):
    folders = {path.rpartition("/")[0] for path in files} - {""}
    entries = [
        {"type": "file", "path": path, "size": len(data), "oid": hashlib.sha1(data).hexdigest()}
        for path, data in files.items()
    ]
    return entries + [{"type": "directory", "path": folder, "oid": "0" * 40} for folder in folders]
