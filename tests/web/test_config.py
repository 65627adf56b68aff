"""TLS and passwords, against the real server."""

import base64
import shutil
import ssl
import threading
from contextlib import ExitStack

import bcrypt
import pytest
from structlog.testing import capture_logs

from exporter.web.access import ConfigError
from exporter.web.config import ConfigFile
from exporter.web.routes import Response
from tests.e2e.lab.pki import Pki
from tests.web.clients import PATIENCE, connect, get, received, running

PAGES = dict.fromkeys(["/metrics", "/-/healthy", "/-/ready"], lambda _: Response(b"page"))
TLS = "tls_server_config:\n  cert_file: server.crt\n  key_file: server.key\n"
MUTUAL = TLS + "  client_ca_file: ca.crt\n  client_auth_type: RequireAndVerifyClientCert\n"


@pytest.fixture(scope="module")
def issued(tmp_path_factory):
    return Pki(tmp_path_factory.mktemp("pki"))


@pytest.fixture
def pki(issued, tmp_path):
    """With copies of its files beside the configuration."""
    shutil.copytree(issued.directory, tmp_path, dirs_exist_ok=True)
    return issued


@pytest.fixture
def file(tmp_path):
    return tmp_path / "web.yaml"


def users(**passwords):
    """With the prefix that htpasswd writes."""
    hashes = {
        user: bcrypt.hashpw(word.encode(), bcrypt.gensalt(4)).decode() for user, word in passwords.items()
    }
    return "basic_auth_users:\n" + "".join(f"  {user}: $2y{hashed[3:]}\n" for user, hashed in hashes.items())


def login(credentials):
    return {"Authorization": "Basic " + base64.b64encode(credentials.encode()).decode()}


def client(pki, pair=None):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(pki.authority.certificate)
    if pair:
        context.load_cert_chain(*pair)
    return context


def configured(file, text):
    file.write_text(text)
    return running(PAGES, access=ConfigFile(file).current)


@pytest.mark.parametrize(
    "text",
    ["", "tls_server_config: {}", "tls_server_config:", "tls_server_config: {cert_file: '', key_file: null}", "http_server_config: {}\nbasic_auth_users: {}"],
)  # fmt: skip
def test_empty_settings_change_nothing(file, text):
    with configured(file, text) as address:
        assert get(address, "/metrics") == (200, b"page")


def test_with_tls_no_page_is_sent_in_the_clear(file, pki):
    with configured(file, TLS) as address:
        assert get(address, "/metrics", tls=client(pki)) == (200, b"page")
        assert get(address, "/metrics")[0] == 400


def test_probes_need_no_tls_certificate_or_password(file, pki):
    with configured(file, MUTUAL + users(prometheus="secret")) as address:
        for path in ("/-/healthy", "/-/ready"):
            assert get(address, path) == get(address, path, tls=client(pki)) == (200, b"page")
        assert get(address, "/-/healthy/../../metrics", tls=client(pki))[0] == 403
        assert get(address, "/metrics", tls=client(pki, pki.admin))[0] == 401
        assert get(address, "/metrics", tls=client(pki), **login("prometheus:secret"))[0] == 403
        assert get(address, "/metrics", tls=client(pki, pki.admin), **login("prometheus:secret"))[0] == 200


@pytest.mark.parametrize(
    ("policy", "without"), [("RequireAndVerifyClientCert", 403), ("VerifyClientCertIfGiven", 200)]
)
def test_client_certificates(file, pki, policy, without):
    with configured(file, MUTUAL.replace("RequireAndVerifyClientCert", policy)) as address:
        assert get(address, "/metrics", tls=client(pki, pki.admin))[0] == 200
        assert get(address, "/metrics", tls=client(pki))[0] == without
        with pytest.raises((ssl.SSLError, ConnectionError)):
            get(address, "/metrics", tls=client(pki, pki.unrelated_authority))


@pytest.mark.parametrize(
    ("names", "status"), [("[a.example, 127.0.0.1]", 200), ("[admin]", 403), ("[]", 403)]
)
def test_allowed_names(file, pki, names, status):
    with configured(file, f"{MUTUAL}  client_allowed_sans: {names}\n") as address:
        assert get(address, "/metrics", tls=client(pki, pki.admin))[0] == status


@pytest.mark.parametrize(
    ("name", "status"), [("2001:db8::a", 200), ("2001:DB8:0::A", 200), ("2001:db8::b", 403)]
)
def test_an_allowed_ipv6_address_in_any_spelling(file, tmp_path, name, status):
    pki = Pki(tmp_path, addresses=("127.0.0.1", "2001:db8::a"))

    with configured(file, f"{MUTUAL}  client_allowed_sans: ['{name}']\n") as address:
        assert get(address, "/metrics", tls=client(pki, pki.admin))[0] == status


def test_the_least_version(file, pki):
    old = client(pki)
    old.maximum_version = ssl.TLSVersion.TLSv1_2
    with (
        configured(file, TLS + "  min_version: TLS13\n") as address,
        pytest.raises((ssl.SSLError, ConnectionError)),
    ):
        get(address, "/metrics", tls=old)


@pytest.mark.parametrize("sent", [b"", b"\x16\x03\x01"])
def test_idle_connections_block_no_handshake(file, pki, sent):
    with configured(file, TLS) as address, ExitStack() as stack:
        for _ in range(300):
            stack.enter_context(connect(address, sent))

        assert get(address, "/metrics", tls=client(pki))[0] == 200


def test_passwords(file):
    attempts = {"a:one": 200, "b:t:wo": 200, "a:t:wo": 401, "nobody:one": 401, "a": 401, "a:" + "x" * 99: 401}
    with configured(file, users(a="one", b="t:wo")) as address:
        assert {tried: get(address, "/metrics", **login(tried))[0] for tried in attempts} == attempts
        assert get(address, "/metrics")[0] == get(address, "/metrics", Authorization="Basic é")[0] == 401


def test_a_right_password_is_hashed_once_even_through_a_reload(file, monkeypatch):
    with configured(file, users(a="one")) as address:
        assert get(address, "/metrics", **login("a:one"))[0] == 200
        monkeypatch.delattr(bcrypt, "checkpw")
        file.write_text(file.read_text() + "# A change.\n")

        assert get(address, "/metrics", **login("a:one"))[0] == 200


@pytest.mark.parametrize(("agent", "wrong"), [("guesser", 200), ("Prometheus", 40)])
def test_wrong_passwords_from_the_same_address_do_not_lock_the_right_one_out(file, monkeypatch, agent, wrong):
    """Only so many can wait if nothing tells them from the right one."""
    may_check, check = threading.Event(), bcrypt.checkpw
    monkeypatch.setattr(bcrypt, "checkpw", lambda *given: may_check.wait(PATIENCE) and check(*given))
    with configured(file, users(a="one")) as address, ExitStack() as stack:

        def send(password, agent):
            request = f"GET /metrics HTTP/1.1\r\nUser-Agent: {agent}\r\nAuthorization: {login(f'a:{password}')['Authorization']}\r\n\r\n"
            connection = stack.enter_context(connect(address, request.encode()))
            get(address, "/-/ready")  # The server has now read the request before it.
            return connection

        guesses = (send(number, agent) for number in range(wrong))
        next(guesses)
        scrape = send("one", "Prometheus")
        list(guesses)
        may_check.set()

        assert received(scrape).startswith(b"HTTP/1.1 200")


def test_a_removed_user_is_refused_at_once(file):
    with configured(file, users(a="one")) as address:
        assert get(address, "/metrics", **login("a:one"))[0] == 200
        file.write_text(users(b="one"))

        assert get(address, "/metrics", **login("a:one"))[0] == 401


def test_a_changed_password_applies_at_once(file):
    with configured(file, users(a="one")) as address:
        assert get(address, "/metrics", **login("a:one"))[0] == 200
        file.write_text(users(a="two", b="three"))

        assert [get(address, "/metrics", **login(tried))[0] for tried in ("a:one", "a:two")] == [401, 200]


def test_a_renewed_certificate_is_used_once_its_key_is_there_too(file, pki, tmp_path):
    renewed = Pki(tmp_path / "renewed")
    with configured(file, TLS) as address, capture_logs() as logged:
        shutil.move(renewed.server.certificate, tmp_path / "server.crt")
        assert [get(address, "/metrics", tls=client(pki))[0] for _ in range(2)] == [200, 200]

        shutil.move(renewed.server.key, tmp_path / "server.key")
        assert get(address, "/metrics", tls=client(renewed))[0] == 200

    assert [entry["log_level"] for entry in logged] == ["error", "info"]


def test_a_file_that_is_emptied_lets_nobody_in(file):
    with configured(file, users(a="one")) as address:
        file.write_text("")

        assert get(address, "/metrics")[0] == 401


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("http_server_config: {http2: true}", "unsupported key `http_server_config`"),
        (TLS + "  cipher_suites: [TLS_AES_128_GCM_SHA256]", "unsupported key `cipher_suites`"),
        (TLS + "  min_version: TLS10", "TLS10"),
        (TLS + "  min_version: TLS13\n  max_version: TLS12", "above max_version"),
        (TLS + "  client_auth_type: RequireAnyClientCert", "RequireAnyClientCert"),
        (TLS + "  client_auth_type: RequireAndVerifyClientCert", "need each other"),
        (TLS + "  client_ca_file: ca.crt", "need each other"),
        (TLS + "  client_allowed_sans: [a]", "client_allowed_sans needs"),
        (TLS + TLS, "tls_server_config is given twice"),
        (TLS.replace("server.key", "admin.key"), "not a PEM certificate and its key"),
        (TLS.replace("server.key", "gone.key"), "gone.key: No such file"),
        (MUTUAL.replace("ca.crt", "web.yaml"), "client_ca_file holds no PEM certificate"),
        ("tls_server_config: {cert_file: server.crt}", "key_file"),
        ("basic_auth_users: {a: hunter2}", "password of a in basic_auth_users is not a bcrypt hash"),
        ("basic_auth_users: {a: }", "basic_auth_users"),
        ("basic_auth_users:\n  a: b: hunter2", "line 2 is not valid YAML"),
    ],
)
def test_a_wrong_file_is_refused_with_its_cause(file, pki, text, cause):
    file.write_text(text)

    with pytest.raises(ConfigError, match=cause) as refusal:
        ConfigFile(file)

    assert "hunter2" not in str(refusal.value)
