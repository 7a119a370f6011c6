"""The app holds personal data, and shows them only to whoever started it."""

import http.client
import os
import queue
import signal
import stat
import sys
from urllib.parse import urlsplit

import psutil
import pytest

from benchmarks.app_visitor import Visitor, fetch, running_app
from fairflag.app import server as server_module
from fairflag.app.opening import MOST_UPLOADED_BYTES

ROLES = 'protected = "sex"\nflag = "fraud"\n'


def origin_of(address):
    return f"http://{urlsplit(address).netloc}"


def test_nothing_is_served_without_the_token(server, at_groups):
    token = urlsplit(server.address).path.strip("/")
    for address in (server.address, at_groups.address, f"{server.address}static/app.css"):
        assert fetch(address).status == 200
        for wrong in ("", token[:-1], "%C3%A9"):
            assert fetch(address.replace(token, wrong)).status == 403


def test_another_host_is_refused(server):
    port = urlsplit(server.address).port
    assert fetch(server.address, headers={"Host": f"localhost:{port}"}).status == 200
    assert fetch(server.address, headers={"Host": f"other.invalid:{port}"}).status == 403


@pytest.mark.parametrize("origin", [None, "null", "http://other.invalid", "http://127.0.0.1:1"])
def test_a_change_from_another_origin_is_refused(at_groups, origin):
    headers = {"Origin": origin} if origin else {}
    assert fetch(at_groups.address, b"shown=protected&protected=age", headers).status == 403
    assert at_groups.reload().values("protected") == ["sex"]


def test_the_browser_is_given_an_address_that_works_once(server, monkeypatch):
    opened = queue.Queue()
    monkeypatch.setattr(server_module.webbrowser, "open", opened.put)
    server.open_in_browser()
    address = opened.get(timeout=30)
    assert address != server.address
    assert fetch(address).url == server.address
    assert fetch(address).status == 403


def test_pages_are_not_stored_and_may_load_nothing_from_elsewhere(at_groups):
    headers = fetch(at_groups.address).headers
    assert headers["Cache-Control"] == "no-store"
    assert headers["Content-Security-Policy"].startswith("default-src 'none';")


def test_a_plan_never_opens_the_table_that_it_names(tab, cases_file, tmp_path):
    plan = tmp_path / "plan.toml"
    plan.write_text(f"data = '{cases_file}'\n{ROLES}")
    tab.upload(plan)
    for page in ("table", "report", "plan-file"):
        tab.visit(tab.address.replace("/files", f"/{page}"))
        assert tab.text("h1") == "The plan needs its files"


def test_a_plan_never_opens_the_residents_that_it_names(tab, cases_file, tmp_path):
    residents = tmp_path / "residents.csv"
    residents.write_text("sex,people\nF,5000\nM,9000\n")
    plan = tmp_path / "plan.toml"
    roles = f"population = '{residents}'\npopulation_count = 'people'\nprotected = 'sex'\n"
    plan.write_text(roles)
    tab.upload(plan, cases_file).follow("Back to the study").press("Groups").press("Run")
    assert "Add the file" in tab.text("#population-field .error")

    plan.write_text(f"[[part]]\n{roles}")
    tab.visit(tab.home).upload(plan, cases_file).follow("Back to the study").press("Report")
    assert "Add the file" in tab.text("#obstacle")

    plan.write_text(f"[[part]]\n{ROLES}[[part]]\n{roles}")
    tab.visit(tab.home).upload(plan, cases_file).follow("Back to the study").press("Report")
    tab.press("Run the study").wait_for_report().press("Report")
    assert "was not given with it" in tab.text("#obstacle")


@pytest.mark.parametrize(("command", "key"), [("explain", "model"), ("descriptor", "decisions")])
def test_a_plan_that_names_any_other_file_is_refused(tab, cases_file, tmp_path, command, key):
    plan = tmp_path / "plan.toml"
    plan.write_text(f"{ROLES}[[part]]\ncommand = '{command}'\n{key} = '{tmp_path / 'mine'}'")
    assert f"the key '{key}'" in tab.upload(plan, cases_file).text("#files-error")


def test_a_plan_writes_no_file(tab, cases_file, tmp_path):
    plan = tmp_path / "plan.toml"
    plan.write_text(f"{ROLES}report = '{tmp_path / 'out.html'}'")
    assert tab.upload(plan, cases_file).press("Run the study").wait_for_report().page.iframe
    assert sorted(tmp_path.iterdir()) == [cases_file, plan]


def test_a_page_cannot_name_a_file(at_groups, cases_file):
    tab = at_groups
    body = f"shown=population&population={cases_file}".encode()
    tab.visit(tab.address, body, {"Origin": origin_of(tab.address)})
    assert b"population" not in tab.press("Report").download("Download the plan")


def test_a_large_upload_is_refused_before_it_is_sent(server):
    address = urlsplit(server.address)
    connection = http.client.HTTPConnection(address.netloc, timeout=30)
    headers = {"Content-Length": 2 * MOST_UPLOADED_BYTES, "Origin": origin_of(server.address)}
    connection.request("POST", address.path, headers=headers)
    response = connection.getresponse()
    assert response.status == 413
    assert b"fairflag app FILE" in response.read()


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_the_command_listens_on_loopback_alone_and_leaves_nothing(name, cases, tmp_path):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    cases.write_csv(tmp_path / "cases.csv")
    with running_app(env={**os.environ, "TMPDIR": str(scratch)}) as (process, address):
        assert Visitor(address).upload(tmp_path / "cases.csv").text("#status") == "3,000 rows"
        app = psutil.Process(process.pid)
        assert {each.laddr.ip for each in app.net_connections()} == {"127.0.0.1"}
        [folder] = scratch.glob("fairflag-*")
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700

        process.send_signal(getattr(signal, name))
        assert process.wait(60) == 0
    assert list(scratch.iterdir()) == []
