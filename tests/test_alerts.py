"""Alerts, as their recipient gets them: from a real mail server, and at a webhook."""

import shlex
import threading
from contextlib import closing, contextmanager

import pytest
from harness.database import ENDLESS
from harness.mail import LOGIN, PASSWORD, WEBHOOK_TOKEN, Mailpit, Webhook

NOW = "2024-03-04"
AMOUNTS = "select cast(amount as int) as amount from orders@"
BROKEN = "select nothing from orders"
TEAM = "data@example.com"


@pytest.fixture(scope="module")
def mail_servers():
    running = {}
    yield running
    for mailpit in running.values():
        mailpit.stop()


@pytest.fixture
def mailbox(mail_servers, tmp_path_factory):
    """Gives an empty mail server with that kind of TLS."""

    def get(tls=None):
        if tls not in mail_servers:
            mail_servers[tls] = Mailpit(tmp_path_factory.mktemp("mail"), tls)
        mail_servers[tls].take()
        return mail_servers[tls]

    return get


@pytest.fixture
def hook():
    webhook = Webhook()
    yield webhook
    webhook.stop()


def open_shop(project, hook):
    project.sql(
        "create table orders (id int, day date, store text, amount text)",
        "insert into orders values (1, '2024-03-01', 'north', '10'),"
        " (2, '2024-03-02', 'south', '20'), (3, '2024-03-03', 'north', '30')",
    )
    project.config(sources={"orders": {"time": "day"}}, notify=[{"webhook": hook.url}])
    return project


@pytest.fixture
def shop(project, hook):
    return open_shop(project, hook)


@pytest.fixture
def duck_shop(duck, hook):
    return open_shop(duck, hook)


@pytest.fixture
def pg_shop(pg, hook):
    return open_shop(pg, hook)


def set_amount(project, order, amount):
    project.sql(f"update orders set amount = '{amount}' where id = {order}")


def subjects(hook):
    return [alert.subject.removeprefix("tidemark: ") for alert in hook.take()]


def advised_command(alert):
    """The arguments of the alert's command, as a shell would split them."""
    (command,) = [line for line in alert.body.splitlines() if line.startswith("Once that is")]
    program, *arguments = shlex.split(command.split(": ", 1)[1])
    assert program == "tidemark"
    return arguments


def ledger_text(project):
    tables = project.sql(
        "select table_name from information_schema.tables where table_schema = '_tidemark'"
    )
    return str([project.sql(f"select * from _tidemark.{name}") for (name,) in tables])


def fail_with_email(project, smtp, env=None, **keys):
    project.config(notify=[{"email": TEAM, "smtp": smtp} | keys])
    project.query("daily", "select nothing")
    return project.run(NOW, code=1, env=env)


def trusting(mailpit):
    return {"SSL_CERT_FILE": str(mailpit.certificate)}


# Email


@pytest.mark.parametrize("tls", ["starttls", "smtps"])
def test_email_arrives_over_tls_with_a_login(duck, mailbox, tls):
    mailpit = mailbox(tls)
    keys = {"email": [TEAM, "oncall@example.com"], "from": "etl@example.com"}
    fail_with_email(duck, mailpit.url(), trusting(mailpit), **keys)

    (mail,) = mailpit.take()
    assert mail["Subject"] == "tidemark: daily failed"
    assert mail["From"] == "tidemark <etl@example.com>"
    assert mail["To"] == f"{TEAM}, oncall@example.com"
    assert mail["Date"].datetime and mail["Message-ID"] and not mail.defects
    assert "queries/daily.sql:3" in mail.get_content()


def test_a_wrong_password_is_reported_and_the_alert_waits_for_the_right_one(duck, mailbox):
    mailpit = mailbox("starttls")
    result = fail_with_email(duck, mailpit.url(f"{LOGIN}-stale"), trusting(mailpit))
    assert "could not be sent to email 1" in result.stderr
    assert "check the user and password" in result.stderr
    assert "w0rd" not in result.text + ledger_text(duck)
    assert mailpit.take() == []

    fail_with_email(duck, mailpit.url(), trusting(mailpit))
    assert len(mailpit.take()) == 1


@pytest.mark.parametrize("tls", ["starttls", "smtps"])
def test_an_untrusted_certificate_gets_no_mail(duck, mailbox, tls):
    mailpit = mailbox(tls)
    assert "SSL_CERT_FILE" in fail_with_email(duck, mailpit.url()).stderr
    assert mailpit.take() == []


@pytest.mark.parametrize("login", [LOGIN, ":password-alone"])
def test_a_login_needs_tls_unless_that_is_turned_off(duck, mailbox, login):
    mailpit = mailbox()
    assert "`tls: off`" in fail_with_email(duck, mailpit.url(login)).stderr
    assert mailpit.take() == []

    fail_with_email(duck, mailpit.url(), tls="off")
    assert len(mailpit.take()) == 1


def test_a_local_relay_needs_no_tls_and_one_refused_address_stops_no_other(duck, mailbox):
    mailpit = mailbox()
    result = fail_with_email(duck, mailpit.url(None), email="gone@example.org")
    assert "could not be sent to email 1" in result.stderr

    fail_with_email(duck, mailpit.url(None), email=["gone@example.org", TEAM])
    assert len(mailpit.take()) == 1


# What is announced


def test_a_failure_is_announced_once_and_its_command_brings_the_recovery(shop, hook):
    shop.query("daily", AMOUNTS, strategy="window")
    shop.query("total", "select sum(amount) as amount from daily")
    set_amount(shop, 2, "twenty")

    shop.run(NOW, code=1)
    (alert,) = hook.take()
    assert alert.subject == "tidemark: daily failed"
    assert "twenty" in alert.body and "At risk: 2024-03-02\n" in alert.body
    assert "Blocked: total\n" in alert.body
    assert str(shop.folder) in alert.body and "2024-03-04T00:00:00" in alert.body

    shop.run(NOW, code=1)
    shop.run("2024-03-05", "--due-only", code=1)
    assert hook.take() == []

    set_amount(shop, 2, 20)
    shop.cli(*advised_command(alert), now="2024-03-05")
    (recovery,) = hook.take()
    assert recovery.subject == "tidemark: daily has recovered" and "2024-03-02" in recovery.body
    assert shop.rows("total", "amount") == [(60,)]

    set_amount(shop, 3, "thirty")
    shop.run("2024-03-05", code=1)
    assert subjects(hook) == ["daily failed"]


def test_a_try_that_later_succeeds_is_no_news(pg_shop, hook):
    # A sequence is not rolled back, so only the first try sleeps.
    pg_shop.sql("create sequence tries")
    slow_once = "select 1 as n from pg_sleep(case nextval('tries') when 1 then 600 else 0 end)"
    pg_shop.query("daily", slow_once, timeout="500 ms", backoff="1 ms")
    pg_shop.run(NOW)
    statuses = [entry["status"] for entry in pg_shop.log()]
    assert "failed" in statuses and "ok" in statuses
    assert hook.take() == []


def test_a_timeout_alerts_after_the_last_try_and_other_queries_go_on(shop, hook):
    shop.native_query("slow", ENDLESS[shop.engine], timeout="200 ms", retries=1, backoff="1 ms")
    shop.query("quick", "select 1 as n")
    assert shop.run(NOW, code=1)["quick"]["status"] == "ok"

    (alert,) = hook.take()
    assert alert.subject == "tidemark: slow failed"
    assert "timeout" in alert.body and "At risk: 2024-03-03\n" in alert.body
    assert [entry["status"] for entry in shop.log("slow")] == ["failed", "failed"]
    if shop.engine == "postgres":
        assert shop.sql("select pid from pg_stat_activity where wait_event = 'PgSleep'") == []


def test_a_failed_check_shows_its_rows(shop, hook):
    checks = {"sql": ["select * from @result where amount < 0"]}
    shop.query("daily", AMOUNTS, strategy="window", checks=checks)
    set_amount(shop, 3, -4711)
    shop.run(NOW, code=1)

    (alert,) = hook.take()
    assert "queries/daily.sql:3" in alert.body and "-4711" in alert.body
    assert "At risk: 2024-03-03\n" in alert.body
    assert advised_command(alert)[:2] == ["run", "daily"]


def test_a_window_that_waits_too_long_is_behind(shop, hook):
    shop.query("daily", AMOUNTS, strategy="window", delay="12 hours")
    shop.query("copy", "select amount from daily@", strategy="window", alert_after="6 hours")
    shop.run("2024-03-04T05:59:00Z")
    assert hook.take() == []

    shop.run("2024-03-04T06:00:00Z")
    (alert,) = hook.take()
    assert alert.subject == "tidemark: copy is 6h behind"
    assert "waiting for `daily`" in alert.body and "At risk: 2024-03-03\n" in alert.body

    shop.run("2024-03-04T07:00:00Z")
    shop.cli(*advised_command(alert), now="2024-03-04T12:00:00Z")
    assert subjects(hook) == ["copy has recovered"]


def test_a_blocked_snapshot_gives_its_cause_and_deadline_and_then_what_was_lost(shop, hook):
    shop.query("stock", "select id from orders")
    shop.query("kept", "select id from stock", strategy="snapshot", alert_after="6 hours")
    shop.run(NOW)
    shop.query("stock", BROKEN)
    shop.run("2024-03-05T01:00:00Z", code=1)
    assert subjects(hook) == ["stock failed"]

    shop.run("2024-03-05T07:00:00Z", code=1)
    (alert,) = hook.take()
    assert alert.subject == "tidemark: kept is 7h behind"
    assert "because `stock` failed" in alert.body and "At risk: 2024-03-05\n" in alert.body
    assert "lost for good unless a run succeeds before 2024-03-06T00:00:00" in alert.body

    shop.query("stock", "select id from orders")
    shop.cli(*advised_command(alert), now="2024-03-07")
    (recovery,) = hook.take()
    assert "kept has recovered" in recovery.body
    assert "Lost for good: 2024-03-05 to 2024-03-06\n" in recovery.body


@pytest.mark.not_on("trino", reason="a sync cannot write to it")
def test_a_sync_without_new_rows_is_behind(shop, hook):
    shop.query("copy", "select * from orders", strategy="sync", cursor="id", alert_after="1 day")
    shop.run(NOW)
    shop.run("2024-03-04T23:00:00Z")
    assert hook.take() == []

    shop.run("2024-03-05T02:00:00Z")
    (alert,) = hook.take()
    assert alert.subject == "tidemark: copy has had no new rows for 1d 2h"
    assert "At risk: rows after 3\n" in alert.body and "whatever fills" in alert.body

    shop.sql("insert into orders values (4, '2024-03-05', 'north', '40')")
    shop.cli(*advised_command(alert), now="2024-03-05T03:00:00Z")
    assert subjects(hook) == ["copy has recovered"]


def test_a_failure_that_lasts_past_alert_after_is_announced_once_more(duck_shop, hook):
    duck_shop.query("daily", AMOUNTS, strategy="window", alert_after="6 hours")
    set_amount(duck_shop, 3, "thirty")
    for hour in ("01", "07", "08"):
        duck_shop.run(f"{NOW}T{hour}:00:00Z", code=1)
    assert subjects(hook) == ["daily failed", "daily is 7h behind"]


def test_a_failed_repair_does_not_make_a_query_behind(duck_shop, hook):
    duck_shop.query("daily", AMOUNTS, strategy="window", alert_after="6 hours")
    duck_shop.run(NOW)
    set_amount(duck_shop, 3, "thirty")
    for hour in ("01", "07"):
        duck_shop.run(f"{NOW}T{hour}:00:00Z", code=1)
    assert subjects(hook) == ["daily failed"]


def test_one_value_of_for_each_alerts_alone(shop, hook):
    stores = {"store": ["north", "south"]}
    shop.query("daily", f"{AMOUNTS} where store = @store", strategy="window", for_each=stores)
    set_amount(shop, 2, "twenty")
    shop.run(NOW, code=1)
    (alert,) = hook.take()
    assert alert.subject == "tidemark: daily[store=south] failed" and "north" not in alert.body

    shop.run(NOW, "daily[store=north]")
    assert hook.take() == []

    set_amount(shop, 2, 20)
    shop.cli(*advised_command(alert), now=NOW)
    assert subjects(hook) == ["daily[store=south] has recovered"]


def test_a_recovery_does_not_hide_a_failure_in_the_same_message(duck_shop, hook):
    duck_shop.query("first", BROKEN)
    duck_shop.run(NOW, code=1)
    duck_shop.query("first", "select 1 as n")
    duck_shop.query("second", BROKEN)
    duck_shop.run(NOW, code=1)

    _, alert = hook.take()
    assert alert.subject == "tidemark: second failed; 1 recovered"
    assert alert.body.index("second failed") < alert.body.index("first has recovered")


def test_many_failures_make_one_message_of_bounded_size(duck_shop, hook):
    duck_shop.query("daily", "select nothing", for_each={"store": list(range(60))})
    duck_shop.run(NOW, code=1)
    (alert,) = hook.take()
    assert alert.subject == "tidemark: daily[store=0] failed, and 59 more need attention"
    assert alert.body.count("At risk") == 10 and alert.body.count("] failed\n") == 50
    assert "And 10 more; `tidemark status`" in alert.body


def test_only_run_sends(duck_shop, hook):
    duck_shop.query("daily", BROKEN)
    duck_shop.plan(NOW, code=None)
    hook.status = 503
    duck_shop.run(NOW, code=1)
    hook.status = 200
    duck_shop.plan(NOW, code=None)
    duck_shop.cli("status", now=NOW, code=None)
    assert hook.take() == []

    duck_shop.run(NOW, code=1)
    assert subjects(hook) == ["daily failed"]


def test_plan_announces_neither_a_failure_nor_an_outage(pg_shop, hook):
    pg_shop.query("daily", BROKEN)
    pg_shop.plan(NOW, code=None)
    with refusing_connections(pg_shop):
        pg_shop.plan(NOW, code=1)
    assert hook.take() == []


# Delivery


def test_unsent_alerts_are_sent_later_in_order_and_once_to_each_channel(shop, hook, mailbox):
    mailpit = mailbox()
    shop.config(notify=[{"webhook": hook.url}, {"email": TEAM, "smtp": mailpit.url(None)}])
    hook.status = 503
    shop.query("daily", BROKEN)
    assert "could not be sent to webhook 1" in shop.run(NOW, code=1).stderr
    shop.query("daily", "select 1 as n")
    assert "503" in shop.run(NOW).stderr

    hook.status = 200
    shop.run(NOW)
    shop.run(NOW)
    both = ["tidemark: daily failed", "tidemark: daily has recovered"]
    assert [alert.subject for alert in hook.take()] == both
    assert [mail["Subject"] for mail in mailpit.take()] == both


def run_together(project, count):
    runs = [project.start("run", now=NOW) for _ in range(count)]
    for run in runs:
        run.communicate(timeout=300)
    return [run.returncode for run in runs]


def test_runs_at_once_announce_a_failure_and_its_recovery_once(pg_shop, hook):
    pg_shop.query("daily", AMOUNTS, strategy="window")
    set_amount(pg_shop, 2, "twenty")
    assert run_together(pg_shop, 3) == [1, 1, 1]
    set_amount(pg_shop, 2, 20)
    assert run_together(pg_shop, 3) == [0, 0, 0]
    assert subjects(hook) == ["daily failed", "daily has recovered"]


def test_a_run_that_began_before_a_failure_does_not_call_it_recovered(pg_shop, hook):
    pg_shop.query("daily", AMOUNTS, strategy="window")
    pg_shop.query("slow", "select 1 as n from pg_advisory_xact_lock(7)")
    pg_shop.run(NOW, "daily")

    with closing(pg_shop.database.connect()) as holder:
        holder.cursor().execute("select pg_advisory_xact_lock(7)")
        early = pg_shop.start("run", "--due-only", now=NOW)
        while not pg_shop.sql("select 1 from pg_locks where objid = 7 and not granted"):
            assert early.poll() is None
        set_amount(pg_shop, 2, "twenty")
        pg_shop.run(NOW, "daily", code=1)
    early.communicate(timeout=300)
    assert subjects(hook) == ["daily failed"]


def test_a_run_that_is_still_sending_is_not_taken_for_an_outage(pg_shop, hook):
    sending, may_reply = threading.Event(), threading.Event()

    def hold_the_first_reply():
        if not sending.is_set():
            sending.set()
            may_reply.wait(60)

    hook.before_reply = hold_the_first_reply
    pg_shop.query("daily", BROKEN)
    first = pg_shop.start("run", now=NOW)
    assert sending.wait(60)
    pg_shop.run(NOW, "--wait", "10 ms", code=1)
    may_reply.set()
    first.communicate(timeout=300)
    assert subjects(hook) == ["daily failed"]


@contextmanager
def refusing_connections(project):
    allow = f"alter database {project.database.name} allow_connections"
    project.database.administer(f"{allow} false")
    yield
    project.database.administer(f"{allow} true")


@pytest.mark.not_on("bigquery", "trino", reason="needs a file lock or a refused login")
def test_a_database_that_is_down_or_locked_is_one_incident(shop, hook):
    shop.query("daily", AMOUNTS, strategy="window")
    shop.query("other", "select 1 as n")
    is_file = shop.engine == "duckdb"

    with closing(shop.database.connect()) if is_file else refusing_connections(shop):
        hook.status = 503
        shop.run(NOW, "--wait", "10 ms", code=1)
        hook.status = 200
        shop.run(NOW, "--wait", "10 ms", code=1)
        shop.run(NOW, "--wait", "10 ms", code=1)
    (alert,) = hook.take()
    assert alert.subject == "tidemark: connection `default` cannot be used"
    assert ("--wait" if is_file else "not currently accepting") in alert.body
    assert "At risk: every period that falls due for daily, other\n" in alert.body

    shop.cli(*advised_command(alert), now=NOW)
    shop.run(NOW)
    assert subjects(hook) == ["connection `default` has recovered"]
    assert list(shop.folder.glob(".tidemark-outage-*")) == []


def test_runs_at_once_announce_an_outage_once(pg_shop, hook):
    pg_shop.query("daily", "select 1 as n")
    # A slow reply lets the runs overlap.
    hook.before_reply = lambda: threading.Event().wait(0.2)
    with refusing_connections(pg_shop):
        assert run_together(pg_shop, 3) == [1, 1, 1]
    assert subjects(hook) == ["connection `default` cannot be used"]


# Users' text, and secrets


def test_users_text_stays_text(shop, hook, mailbox):
    mailpit = mailbox()
    store = "Zürich's 東京 <!channel> & ```\r\nBcc: other@example.com\r\n.\r\n\x1b[2J"
    shop.config(notify=[{"webhook": hook.url}, {"email": TEAM, "smtp": mailpit.url(None)}])
    shop.query("daily", "select cast(@store as int) as n", for_each={"store": [store]})
    shop.run(NOW, code=1)

    (mail,) = mailpit.take()
    one_line = "Zürich's 東京 <!channel> & ```  Bcc: other@example.com  .   [2J"
    assert mail["Subject"] == f"tidemark: daily[store={one_line}] failed"
    assert mail["Bcc"] is None and not mail.defects
    assert mail.get_content().splitlines()[0] == f"daily[store={one_line}] failed"
    assert "\x1b" not in mail.get_content()

    (alert,) = hook.take()
    for text in (alert.subject, alert.body):
        assert "Zürich's 東京 &lt;!channel&gt; &amp;" in text and "<" not in text


def test_the_command_survives_a_shell(duck_shop, hook):
    duck_shop.query("daily", BROKEN, for_each={"store": ["Zoë's $HOME *"]})
    duck_shop.run(NOW, code=1)
    (alert,) = hook.take()
    assert advised_command(alert) == ["run", "daily[store=Zoë's $HOME *]"]


def test_secrets_reach_no_output_ledger_or_message(shop, hook, mailbox):
    mailpit = mailbox("starttls")
    env = trusting(mailpit) | {
        "SMTP_URL": mailpit.url(),
        "SLACK_URL": hook.url,
        "API_TOKEN": "api-t0ken",
    }
    shop.config(
        notify=[{"email": TEAM, "smtp": "${SMTP_URL}"}, {"webhook": "${SLACK_URL}"}],
        params={"token": "${API_TOKEN}"},
    )
    shop.query("daily", "select cast(@token || ' ' || amount as int) as n from orders where id = 1")
    set_amount(shop, 1, f"{PASSWORD} {hook.url}")

    hook.status = 500
    seen = shop.cli("run", now=NOW, code=1, env=env).text + ledger_text(shop)
    hook.status = 200
    seen += shop.run(NOW, code=1, env=env).text + shop.cli("log", env=env).text
    (mail,), (alert,) = mailpit.take(), hook.take()
    assert "*** *** ***" in mail.get_content() and "*** *** ***" in alert.body
    for secret in (PASSWORD, LOGIN, WEBHOOK_TOKEN, "api-t0ken"):
        assert secret not in seen + mail.get_content() + alert.body


RELAY = "smtp://127.0.0.1:25"
HOOK = "http://127.0.0.1/s3cret"


@pytest.mark.parametrize(
    ("entry", "said"),
    [
        (TEAM, "write `email: ...`"),
        ({}, "either `email` or `webhook`"),
        ({"email": [], "smtp": RELAY}, "either `email` or `webhook`"),
        ({"email": TEAM, "smtp": RELAY, "webhook": HOOK}, "either `email` or `webhook`"),
        ({"emial": TEAM}, "did you mean `email`"),
        ({"email": TEAM}, "needs a server"),
        ({"email": TEAM, "smtp": "127.0.0.1:587"}, "needs a server"),
        ({"email": TEAM, "smtp": "smtp://"}, "smtp://USER:PASSWORD@HOST"),
        ({"email": TEAM, "smtp": "smtp://etl:s3cret/1@127.0.0.1"}, "percent-encode"),
        ({"email": TEAM, "smtp": f"smtp://{TEAM}:s3cret@127.0.0.1"}, "percent-encode"),
        ({"email": "data", "smtp": RELAY}, "not a plain email address"),
        ({"email": TEAM, "smtp": RELAY, "from": f"{TEAM}\nBcc: x"}, "not a plain email address"),
        ({"email": TEAM, "smtp": RELAY, "tls": "maybe"}, "true or false"),
        ({"webhook": "127.0.0.1/s3cret"}, "needs a URL"),
        ({"webhook": "https://"}, "needs a URL"),
        ({"webhook": f"{HOOK}\n"}, "line break"),
        ({"webhook": HOOK, "tls": "off"}, "belong to `email`"),
        ({"webhook": "${UNSET_HOOK}"}, "UNSET_HOOK is not set"),
    ],
)
def test_a_mistake_in_notify_gives_its_line_and_fix(duck, entry, said):
    duck.config(notify=[entry])
    duck.query("daily", "select 1 as n")
    result = duck.cli("run", now=NOW, code=2)
    assert "tidemark.yaml:2" in result.stderr and "fix:" in result.stderr
    assert said in result.stderr and "s3cret" not in result.text
