"""`serve`: follow logs and answer scrapes."""

import re
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from exporter.cli import options
from exporter.cli.options import option
from exporter.cli.source import connect, enable_traces, source_options
from exporter.sources.kind import SourceKind

if TYPE_CHECKING:
    from exporter.daemon.service import Service
    from exporter.live.runner import LiveDiagnosis

HOLD_SECONDS = 35
EXAMPLES = """\b
Examples:
  controlplane-exporter serve --state-file /var/lib/controlplane-exporter/state.json
  controlplane-exporter serve --from-start --web.listen-address 127.0.0.1:10480 apiserver.log etcd.log
  controlplane-exporter serve /var/log/pods /var/log/kube-apiserver/audit.log
  controlplane-exporter serve --source journal --unit k3s
  controlplane-exporter serve --source cloudwatch --log-group /aws/eks/production/cluster
  controlplane-exporter serve --source kubernetes --context production
"""

Address = tuple[str, int]


def listen_address(default: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    where = "Where to listen. No host means every IPv4 and IPv6 address, and port 0 any free port."
    settings = {"default": default, "metavar": "HOST:PORT", "callback": parse_address, "help": where}
    return option("--web.listen-address", "address", **settings)


def parse_address(_context: click.Context, _option: click.Parameter, value: str) -> Address:
    parts = re.fullmatch(r"(?:\[([\w:.%-]+)\]|([\w.-]*)):(\d{1,5})", value, re.ASCII)
    if not parts or int(parts[3]) > 0xFFFF:
        raise click.BadParameter(f"{value!r} is not like :10480, 127.0.0.1:10480 or [::1]:10480")
    return parts[1] or parts[2], int(parts[3])


@click.command(epilog=EXAMPLES)
@source_options
@enable_traces(
    "Make this node's kube-apiserver, at https://HOST:PORT, log slow requests: raise its verbosity to 2 "
    "after each start. A higher level is left alone."
)
@options.personal_names
@listen_address(":10480")
@option(
    "--web.config.file",
    "web_config",
    type=click.Path(dir_okay=False, readable=False, path_type=Path),
    help="A file that turns on TLS or passwords, in the format that Prometheus exporters share.",
)
@option(
    "--web.enable-report",
    "enable_report",
    is_flag=True,
    help="Serve the full report at /report. It holds log text and people's names, so --web.config.file must "
    "require TLS and a password or a client certificate.",
)
@options.socket
@option("--from-start", is_flag=True, help="With no saved state, count what the logs already hold.")
@option(
    "--state-file",
    type=click.Path(dir_okay=False, readable=False, path_type=Path),
    help="Where to save how far each log was counted, so that a restart continues from the last scrape.",
)
@option(
    "--gap-without-state",
    "state_expected",
    is_flag=True,
    help="If there is no saved state, add 1 to controlplane_exporter_log_gaps_total, because lines may have "
    "been missed. Use it where the state can be lost, as in a pod that is replaced.",
)
@option(
    "--metrics.hold-seconds",
    "hold_seconds",
    type=click.FloatRange(0, 300),
    default=HOLD_SECONDS,
    metavar="SECONDS",
    help="The least time for which Prometheus is shown 0 for a new series, so that it sees the first "
    "increase. With several servers it grows to their scrape interval. 0 turns it off.",
)
@option(
    "--log.level",
    type=click.Choice(["debug", "info", "warning", "error"]),
    default="info",
    help="The least severe level in the exporter's own log.",
)
@option(
    "--log.format",
    type=click.Choice(["logfmt", "json"]),
    default="logfmt",
    help="The format of the exporter's own log.",
)
def serve(
    *,
    source: SourceKind,
    own_apiserver: str | None,
    address: Address,
    web_config: Path | None,
    enable_report: bool,
    socket: Path,
    state_file: Path | None,
    log_level: str,
    log_format: str,
    **settings: Any,
) -> None:
    """Follow logs and serve their metrics.

    PATH is a file, a directory, a glob, or - for standard input. The default is /var/log/pods.
    """
    if state_file:
        options.refuse_to_overwrite("--state-file", state_file, map(Path, source.paths))
    prepare_process(log_level, log_format)

    from exporter.daemon.service import Service, Settings
    from exporter.daemon.state import StateFile
    from exporter.live.runner import LiveDiagnosis

    sources, switch = source.follow(), None
    if own_apiserver:
        from exporter.daemon.trace_switch import TraceSwitch

        switch = TraceSwitch(connect(own_apiserver))
    state = StateFile(state_file) if state_file else None
    diagnosis = LiveDiagnosis(personal_names=settings["personal_names"])
    service = Service(sources, Settings(**settings), state, switch, diagnosis=diagnosis)
    run_service(service, diagnosis, address, socket, web_config=web_config, enable_report=enable_report)


def prepare_process(log_level: str, log_format: str) -> None:
    # This comes first, because process 1 of a container ignores signals that it has no handler for.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: sys.exit(0))

    from exporter.daemon.process import configure_logging

    configure_logging(log_level, log_format)


def run_service(
    service: "Service",
    diagnosis: "LiveDiagnosis",
    address: Address,
    socket: Path,
    *,
    on_listening: Callable[[str], None] = lambda _: None,
    web_config: Path | None = None,
    enable_report: bool = False,
) -> None:
    from exporter.daemon.process import run
    from exporter.live.unix_socket import serving
    from exporter.web.access import Access, ConfigError
    from exporter.web.routes import HTML, REPORT, Response
    from exporter.web.server import WebServer

    (host, port), pages = address, service.pages
    if enable_report:
        pages[REPORT] = lambda _: Response(diagnosis.report(), HTML, headers={"Cache-Control": "no-store"})
    try:
        access: Callable[[], Access] = Access
        if web_config:
            from exporter.web.config import ConfigFile

            access = ConfigFile(web_config).current
        if enable_report and not access().is_private:
            raise ConfigError(
                "--web.enable-report needs a --web.config.file with TLS, and with a password or "
                "RequireAndVerifyClientCert"
            )
        server = WebServer(host, port, pages, access)
    except ConfigError as error:
        raise click.ClickException(str(error)) from error
    except OSError as error:
        why = str(error.strerror).partition(" (while")[0]
        raise click.ClickException(f"cannot listen on {host}:{port}: {why}") from error
    on_listening(server.address)
    if not run(service, server, serving(socket, diagnosis.dump)):
        sys.exit(1)
