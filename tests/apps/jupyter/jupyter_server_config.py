from pathlib import Path

from jupyter_server.auth import PasswordIdentityProvider, User

HOME = Path.home()
NAMES = {
    password: name for name, password in (line.split("\t") for line in (HOME / "accounts.tsv").read_text().splitlines())
}


class Testers(PasswordIdentityProvider):
    """The stock login page asks only for a password, so the password says who it is."""

    auth_enabled = True

    def process_login_form(self, handler):
        name = NAMES.get(handler.get_argument("password", ""))
        return User(name) if name else None


c = get_config()  # noqa: F821 (Jupyter provides it)
c.ServerApp.identity_provider_class = Testers
c.IdentityProvider.token = ""
c.ServerApp.ip = "127.0.0.1"
c.ServerApp.port_retries = 0
c.ServerApp.allow_root = True
c.ServerApp.root_dir = str(HOME / "work")
c.ServerApp.default_url = "/tree"
c.ServerApp.cookie_secret_file = str(HOME / "cookie-secret")
c.ServerApp.terminals_enabled = False
c.NotebookNotary.db_file = ":memory:"
# Kernels that start together can pick the same TCP port.
c.KernelManager.transport = "ipc"
