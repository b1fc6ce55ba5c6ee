"""The first step of every app, and the refresh of a bearer token."""

from urllib.parse import urlsplit

from app import App, Offer, Role, Step, Visit
from browser import Browser
from sources import fragment_value
from transforms import BASE64, DIGESTS, IN_JWT, digest
from values import ALPHANUMERIC, Row
from wire import Request, Response, post_form, post_json, query_of, redirect, reply, with_query

S256 = digest("sha256", "base64url")


def basic(row: Row) -> str:
    return "Basic " + BASE64.apply(f"{row['username']}:{row['password']}")


def grant_tokens(step: Step, visit: Visit) -> Response:
    access = IN_JWT.apply(visit.mint.hex(12)) if step.app.seed % 2 else visit.mint.token()
    visit.authorization[Role.CALL] = f"Bearer {access}"
    refresh = visit.kept["tokens"]["refresh"] = visit.mint.token()
    visit.passed.add(step.noun)
    return step.style.json_reply({"access_token": access, "token_type": "Bearer", "refresh_token": refresh})


def keep_tokens(browser: Browser, response: Response) -> None:
    browser.authorization["empty"] = f"Bearer {response.json('access_token')}"
    browser.storage["refresh"] = response.json("refresh_token")


class SignIn(Step):
    gives_bearer = False

    def boxes(self) -> str:
        return self.text_box("login") + self.text_box("secret", "password")

    def fill_in(self, browser: Browser) -> None:
        browser.type("login", "username")
        browser.type("secret", "password")

    def identify(self, visit: Visit, name: object) -> None:
        rows = [row for row in self.app.rows if row["username"] == name]
        visit.require(rows, f"there is no user {name!r}")
        visit.row = rows[0] if rows else visit.row

    def password_form(self, visit: Visit, action: str) -> Offer:
        token = self.state(visit)["token"] = visit.mint.token()
        controls = self.style.hidden("authenticity", token) + self.boxes()
        return Offer(self.form(visit, {"method": "post", "action": action}, controls))

    def check_password_form(self, visit: Visit, request: Request) -> None:
        fields = request.form(self.app.codec)
        self.identify(visit, fields.get("login"))
        visit.expect("the password", fields.get("secret"), visit.row["password"])
        visit.expect("authenticity", fields.get("authenticity"), self.state(visit)["token"])


class PasswordForm(SignIn):
    def __init__(self, app: App) -> None:
        super().__init__(app)
        self.kinds.append("sign-in:form")
        app.route("POST", f"/{self.noun}/sign-in", Role.OPEN, self.sign_in)

    def offer(self, visit: Visit) -> Offer:
        return self.password_form(visit, f"/{self.noun}/sign-in")

    def sign_in(self, visit: Visit, request: Request) -> Response:
        self.check_password_form(visit, request)
        return self.finish_page(visit)

    def play(self, browser: Browser) -> None:
        browser.open()
        self.fill_in(browser)
        browser.submit(f"{self.noun}-go")


class Bearer(SignIn):
    """The script exchanges the password, or its digest, for tokens."""

    gives_bearer = True
    varies = False

    def __init__(self, app: App) -> None:
        super().__init__(app)
        self.digest = self.rng.choice(DIGESTS) if self.rng.random() < 0.25 else None
        self.kinds += ["sign-in:bearer"] + ([f"transform:{self.digest.name}"] if self.digest else [])
        app.route("POST", self.api, Role.OPEN, self.sign_in)

    def secret(self, row: Row) -> str:
        return self.digest.apply(row["password"]) if self.digest else row["password"]

    def offer(self, visit: Visit) -> Offer:
        return Offer(self.boxes() + self.buttons())

    def sign_in(self, visit: Visit, request: Request) -> Response:
        self.identify(visit, request.json("login"))
        visit.expect("the password", request.json("secret"), self.secret(visit.row))
        return grant_tokens(self, visit)

    def play(self, browser: Browser) -> None:
        browser.open()
        self.fill_in(browser)
        browser.click(f"{self.noun}-go")
        credentials = {"login": browser.row["username"], "secret": self.secret(browser.row)}
        keep_tokens(browser, browser.call(post_json(self.api, credentials)))
        browser.follow("next")


class Basic(SignIn):
    """The browser answers a challenge with the credentials in the address, or the script sends the typed ones."""

    varies = False

    def __init__(self, app: App) -> None:
        super().__init__(app)
        self.challenges = self.rng.random() < 0.5
        self.kinds.append(f"sign-in:basic-{'challenge' if self.challenges else 'script'}")
        app.route("GET", self.api, Role.OPEN, self.sign_in)

    def offer(self, visit: Visit) -> Offer:
        return Offer(("" if self.challenges else self.boxes()) + self.buttons())

    def show(self, visit: Visit, request: Request) -> Response:
        if self.challenges:
            if not request.header("Authorization"):
                return reply("text/plain", "Sign in", 401, [("WWW-Authenticate", 'Basic realm="app", charset="UTF-8"')])
            self.sign_in(visit, request)
            visit.authorization[Role.PAGE] = basic(visit.row)
        return super().show(visit, request)

    def sign_in(self, visit: Visit, request: Request) -> Response:
        names = {basic(row): row["username"] for row in self.app.rows}
        self.identify(visit, names.get(request.header("Authorization"), request.header("Authorization")))
        visit.authorization[Role.CALL] = basic(visit.row)
        return self.finish_call(visit)

    def play(self, browser: Browser) -> None:
        if self.challenges:
            browser.open(f"http://${{username}}:${{password}}@{urlsplit(self.app.origin).netloc}/")
            browser.authorization = dict.fromkeys(["document", "script", "empty"], basic(browser.row))
            browser.url = ""
            browser.navigate(Request("GET", browser.journey.opened))
        else:
            browser.open()
            self.fill_in(browser)
            browser.click(f"{self.noun}-go")
            browser.authorization["empty"] = basic(browser.row)
            browser.call(Request("GET", self.api))
        browser.follow("next")


class SingleSignOn(SignIn):
    """A second origin takes the password, and sends the browser back with a code or an assertion."""

    def __init__(self, app: App) -> None:
        super().__init__(app)
        self.protocol = self.rng.choice(["code", "pkce", "pkce-fragment", "saml"])
        self.gives_bearer = self.protocol.startswith("pkce")
        app.second_host = self.rng.choice(["127.0.0.1", "localhost"])
        self.kinds += [f"sign-in:{self.protocol}"] + ["flow:second-host"] * (app.second_host == "localhost")
        self.base = f"/{self.noun}"
        app.route("GET", f"{self.base}/start", Role.OPEN, self.start)
        app.route("GET", f"{self.base}/authorize", Role.OPEN, self.authorize)
        app.route("POST", f"{self.base}/authenticate", Role.OPEN, self.authenticate)
        app.route("POST" if self.protocol == "saml" else "GET", f"{self.base}/callback", Role.OPEN, self.come_back)
        app.route("POST", self.api, Role.OPEN, self.redeem)

    def authorize_url(self, hint: str, state: str, challenge: str = "") -> str:
        pairs = [("client_id", "portal"), ("redirect_uri", f"{self.app.origin}{self.base}/callback")]
        pairs += [("login_hint", hint), ("state", state)]
        pairs += [("code_challenge", challenge), ("code_challenge_method", "S256")] if challenge else []
        return with_query(f"{self.app.second_origin}{self.base}/authorize", pairs)

    def offer(self, visit: Visit) -> Offer:
        if self.gives_bearer:
            return Offer(
                self.style.tag("button", {"id": "sign-in", "data-hint": self.app.new_session(visit)}, "Sign in")
            )
        return Offer(self.style.link("sign-in", f"{self.base}/start", "Sign in"))

    def start(self, visit: Visit, request: Request) -> Response:
        state = self.state(visit)["state"] = visit.mint.token()
        return redirect(self.authorize_url(self.app.new_session(visit), state))

    def authorize(self, visit: Visit, request: Request) -> Response:
        query, state = request.query(), self.state(visit)
        visit.require(request.url.startswith(self.app.second_origin + "/"), "sent to the wrong origin")
        visit.expect("redirect_uri", query.get("redirect_uri"), f"{self.app.origin}{self.base}/callback")
        if self.gives_bearer:
            for name in ("state", "code_challenge"):
                state[name] = query.get(name, "")
                visit.require(state[name] and state[name] not in self.app.spent, f"{name} has been used before")
                self.app.spent.add(state[name])
        visit.expect("state", query.get("state"), state["state"])
        return self.app.page(visit, "Identity", lambda _: self.password_form(visit, f"{self.base}/authenticate"))

    def authenticate(self, visit: Visit, request: Request) -> Response:
        self.check_password_form(visit, request)
        state, callback = self.state(visit), f"{self.app.origin}{self.base}/callback"
        if self.protocol == "saml":
            state["code"] = visit.mint.base64(3001)
            fields = self.style.hidden("SAMLResponse", state["code"]) + self.style.hidden("RelayState", state["state"])
            form = self.style.tag("form", {"method": "post", "action": callback}, fields)
            return self.app.page(visit, "Wait", lambda _: Offer(form + "<script>document.forms[0].submit()</script>"))
        state["code"] = visit.mint.token()
        target = with_query(callback, [("code", state["code"]), ("state", state["state"])])
        return redirect(target.replace("?", "#") if self.protocol == "pkce-fragment" else target)

    def come_back(self, visit: Visit, request: Request) -> Response:
        if self.protocol != "pkce-fragment":
            names = ("SAMLResponse", "RelayState") if self.protocol == "saml" else ("code", "state")
            for name, kept in zip(names, ("code", "state"), strict=True):
                visit.expect(name, request.form().get(name), self.state(visit)[kept])
        if self.gives_bearer:
            return self.app.page(visit, "Welcome", lambda _: Offer(self.buttons()))
        return self.finish_page(visit)

    def redeem(self, visit: Visit, request: Request) -> Response:
        fields, state = request.form(), self.state(visit)
        verifier = fields.get("code_verifier", "")
        visit.expect("code", fields.get("code"), state["code"])
        visit.require(43 <= len(verifier) <= 128, f"the verifier {verifier!r} is too short or too long")
        visit.expect("the verifier's digest", S256.apply(verifier), state["code_challenge"])
        return grant_tokens(self, visit)

    def play(self, browser: Browser) -> None:
        browser.open()
        verifier = browser.mint.letters(43 if self.app.seed % 2 else 64, ALPHANUMERIC + "-_")
        if self.gives_bearer:
            hint = browser.click("sign-in")["data-hint"]
            browser.navigate(Request("GET", self.authorize_url(hint, browser.mint.hex(), S256.apply(verifier))))
        else:
            browser.follow("sign-in")
        self.fill_in(browser)
        browser.submit(f"{self.noun}-go")
        if self.protocol == "saml":
            browser.send_form(browser.page.all("form")[0])
        if self.gives_bearer:
            code = query_of(browser.url)["code"] if self.protocol == "pkce" else fragment_value(browser.url, "code")
            fields = [("grant_type", "authorization_code"), ("code", code), ("code_verifier", verifier)]
            keep_tokens(browser, browser.call(post_form(self.api, fields)))
            browser.follow("next")


class Refresh(Step):
    """Both tokens are replaced, and the old ones stop working."""

    def __init__(self, app: App) -> None:
        super().__init__(app)
        self.kinds.append("flow:token-refresh")
        app.route("POST", f"{self.api}-token", Role.OPEN, self.refresh)
        app.route("GET", self.api, Role.CALL, self.read)

    def offer(self, visit: Visit) -> Offer:
        return Offer(self.buttons())

    def read(self, visit: Visit, request: Request) -> Response:
        return self.style.json_reply({"items": []})

    def refresh(self, visit: Visit, request: Request) -> Response:
        visit.expect("refresh_token", request.form().get("refresh_token"), visit.kept["tokens"]["refresh"])
        return grant_tokens(self, visit)

    def play(self, browser: Browser) -> None:
        browser.call(Request("GET", self.api))
        browser.click(f"{self.noun}-go")
        del browser.authorization["empty"]
        fields = [("grant_type", "refresh_token"), ("refresh_token", browser.storage["refresh"])]
        keep_tokens(browser, browser.call(post_form(f"{self.api}-token", fields)))
        browser.call(Request("GET", self.api))
        browser.follow("next")
