"""Bonuses, the ledger and Prolific's export, through the dashboard."""

import csv
import io
import random
import re
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest
import sqlalchemy as sa

from app.collection.payment.submissions import Submission, read_export
from app.collection.simulation import Visitor
from app.store.schema import now
from app.store.tables.participants import recruits
from app.store.tables.payments import bonus_batches, bonuses
from app.store.tables.studies import study_changes
from app.store.tables.trials import observers
from ml.errors import RefusedError
from tests.collection.play import (
    PROLIFIC,
    all_rows,
    always,
    chooser,
    everything_stored,
    exclusions,
    never,
    play_over_http,
    prolific_id,
    prolific_query,
)

PILOT, MAIN = "a" * 24, "c" * 24
# One block of each phase, with 20 test trials.
SHORT = {"training": {"block_trials": 4}, "test": {"block_trials": 20}}


@pytest.fixture
def study(add_study):
    return add_study(recruitment=PROLIFIC, protocol=SHORT)


def wrong_in(*conditions):
    return lambda phase, stimulus: phase == "training" or stimulus.condition not in conditions


def upload(dashboard, study, rows, filename="prolific_export.csv"):
    lines = [
        f'{submission},{prolific_id(person)},{status},CONSENT_REVOKED,"English, Welsh"'
        for person, submission, status in rows
    ]
    text = "\r\n".join(["\ufeffSubmission id,Participant id,Status,Age,Fluent languages", *lines])
    return dashboard.post(f"{study.path}/payments/export", files={"export": (filename, text.encode())})


def with_status(status, *people):
    return [(person, f"b{person:023x}", status) for person in people]


def sent_by(recruiter_study_id, number):
    return prolific_query(number).replace(PILOT, recruiter_study_id)


def page_text(dashboard, study):
    return " ".join(re.sub(r"<[^>]+>", " ", dashboard.get(f"{study.path}/payments").text).split())


def ledger_pence(dashboard, study):
    """Each batch's total, as the page shows it."""
    rows = re.findall(
        r'<th scope="row">(\d+)</th>.*?([\d.]+) [A-Z]{3}</td>', dashboard.get(f"{study.path}/payments").text, re.S
    )
    return {int(batch): int(100 * Decimal(total)) for batch, total in rows}


def new_lists(dashboard, database, study):
    """Make batches, and download their lists."""
    earlier = {row.id for row in all_rows(database, bonus_batches)}
    dashboard.post(f"{study.path}/payments/batches")
    new = [row.id for row in all_rows(database, bonus_batches) if row.id not in earlier]
    return [dashboard.post(f"{study.path}/payments/batches/{each}/list").text for each in new]


def full_bonuses(*people):
    return "".join(f"{prolific_id(person)},2.00\n" for person in people)


def mismatches(dashboard, study):
    rows = csv.DictReader(io.StringIO(dashboard.post(f"{study.path}/payments/export/mismatches").text))
    return [(row["finding"], row["recruiter_id"], row["here"]) for row in rows]


def test_nobody_is_listed_twice_and_exclusion_costs_nothing(client, dashboard, database, study):
    play_over_http(client, database, study, query=prolific_query(1))
    leaver = play_over_http(client, database, study, wrong_in("rot1", "rot2"), query=prolific_query(2))
    play_over_http(client, database, study, wrong_in(*study.conditions), query=prolific_query(3))
    play_over_http(client, database, study, never, query=prolific_query(4))
    play_over_http(client, database, study, query=prolific_query(5), trials=20)
    dashboard.post(f"{study.path}/participants/{all_rows(database, observers)[0].id}/exclude", data={"reason": "Odd"})
    batches = f"{study.path}/payments/batches"
    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(lambda _: dashboard.post(batches).status_code, range(4))) == [200, 409, 409, 409]
    first = f"{batches}/{all_rows(database, bonus_batches)[0].id}"
    assert dashboard.post(f"{first}/list").content == f"{prolific_id(1)},2.00\n{prolific_id(2)},0.93\n".encode()
    dashboard.post(f"{first}/paid")
    assert dashboard.post(f"{first}/list").status_code == dashboard.post(f"{first}/cancel").status_code == 409

    play_over_http(client, database, study, query=prolific_query(6))
    leaver.ask("/p/withdraw", {})
    dashboard.post(batches)
    dashboard.post(f"{batches}/{all_rows(database, bonus_batches)[1].id}/cancel")
    dashboard.post(batches)
    assert (
        dashboard.post(f"{batches}/{all_rows(database, bonus_batches)[1].id}/list").text == f"{prolific_id(6)},2.00\n"
    )
    assert [row.pence for row in all_rows(database, bonuses)] == [200, 93, 200]


def test_those_of_an_earlier_version_are_still_owed_by_its_rule(client, dashboard, database, add_study, study):
    for person in (1, 2):
        play_over_http(client, database, study, query=prolific_query(person))
    upload(dashboard, study, with_status("APPROVED", 1) + with_status("TIMED-OUT", 2))
    second = add_study(recruitment=PROLIFIC, payment={"max_bonus_pence": 50})
    assert second.version == 2
    text = page_text(dashboard, second)
    assert "4.00 GBP is owed to 2 people" in text and "Finished, but unpaid (1)" in text
    play_over_http(client, database, second, query=prolific_query(3))
    upload(dashboard, second, with_status("APPROVED", 3))
    assert new_lists(dashboard, database, second) == [f"{full_bonuses(1, 2)}{prolific_id(3)},0.50\n"]
    assert dashboard.post("/studies/polygons@1/payments/batches/1/paid").status_code == 200
    assert ledger_pence(dashboard, second) == {1: 450}


@pytest.mark.parametrize("deleted", [False, True])
def test_someone_who_leaves_a_batch_before_it_is_listed_is_not_in_its_total(
    client, dashboard, database, study, deleted
):
    leaver, *_ = (play_over_http(client, database, study, query=prolific_query(person)) for person in (1, 2, 3))
    dashboard.post(f"{study.path}/payments/batches")
    if deleted:
        dashboard.post(f"{study.path}/participants/{all_rows(database, observers)[0].id}/delete")
    else:
        leaver.ask("/p/withdraw", {})
    assert dashboard.post(f"{study.path}/payments/batches/1/list").text == full_bonuses(2, 3)
    dashboard.post(f"{study.path}/payments/batches/1/paid")
    assert ledger_pence(dashboard, study) == {1: 400}
    assert "2.00 GBP is in neither the list nor the total" in page_text(dashboard, study)


def test_a_list_that_has_gone_out_keeps_its_total_and_never_goes_out_shorter(client, dashboard, database, study):
    leaver, _ = (play_over_http(client, database, study, query=prolific_query(person)) for person in (1, 2))
    assert new_lists(dashboard, database, study) == [full_bonuses(1, 2)]
    leaver.ask("/p/withdraw", {})
    assert dashboard.post(f"{study.path}/payments/batches/1/list").status_code == 409
    dashboard.post(f"{study.path}/payments/batches/1/paid")
    assert ledger_pence(dashboard, study) == {1: 400}


@pytest.mark.parametrize("seed", [0, 1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(2, 8))])
def test_the_ledger_equals_the_lists_whatever_happens(client, dashboard, database, add_study, study, seed):
    generator = random.Random(seed)
    # What has happened, as the experimenter and the participants know it.
    earned, sender, present, lists, paid = {}, {}, {}, {}, set()

    def finish():
        number, wrong = len(earned), generator.randrange(3)
        sender[prolific_id(number)] = generator.choice((PILOT, MAIN))
        query, right = sent_by(sender[prolific_id(number)], number), wrong_in(*study.conditions[:wrong])
        present[prolific_id(number)] = play_over_http(client, database, study, right, query=query)
        earned[prolific_id(number)] = (200, 146, 93)[wrong]

    def act(batch, action):
        response = dashboard.post(f"{study.path}/payments/batches/{batch}/{action}", follow_redirects=False)
        assert response.status_code in ((409,) if batch in paid else (200, 303, 409))
        if action == "list" and response.status_code == 200:
            lines = {person: int(100 * Decimal(amount)) for person, amount in csv.reader(io.StringIO(response.text))}
            assert lists.setdefault(batch, lines) == lines and len({sender[person] for person in lines}) == 1
        elif action == "paid" and response.status_code == 303:
            paid.add(batch)
        elif action == "cancel" and response.status_code == 303:
            lists.pop(batch, None)

    totals = {}
    for step in range(50):
        event = generator.choice(["finish", "finish", "leave", "batch", "batch", "list", "list", "paid", "cancel"])
        if step == 25:
            study = add_study(recruitment=PROLIFIC, protocol=SHORT | {"fixation_ms": 30})
        elif event == "finish":
            finish()
        elif event == "leave" and present:
            present.pop(generator.choice(list(present))).ask("/p/withdraw", {})
        elif event == "batch":
            dashboard.post(f"{study.path}/payments/batches", follow_redirects=False)
        elif event != "leave" and (batches := list(lists if event == "paid" else totals)):
            act(generator.choice(batches), event)
        totals = ledger_pence(dashboard, study)
        assert {batch: totals[batch] for batch in lists} == {batch: sum(lists[batch].values()) for batch in lists}

    # Settle up. Everyone who is still there must then have been paid once, and what they earned.
    for batch in totals.keys() - lists.keys():
        act(batch, "cancel")
    dashboard.post(f"{study.path}/payments/batches")
    for batch in ledger_pence(dashboard, study).keys() - paid:
        act(batch, "list")
        act(batch, "paid")
    payments = [line for batch in paid for line in lists[batch].items()]
    assert len(payments) == len(dict(payments)) and set(payments) <= earned.items()
    assert present.keys() <= dict(payments).keys()
    assert sum(ledger_pence(dashboard, study).values()) == sum(pence for _, pence in payments) > 0


def test_each_prolific_study_has_its_own_list_of_those_whom_it_knows(client, dashboard, database, study):
    for person, recruiter_study_id in enumerate((PILOT, MAIN, PILOT, MAIN), 1):
        play_over_http(client, database, study, query=sent_by(recruiter_study_id, person))
    upload(dashboard, study, with_status("APPROVED", 1, 3))
    upload(dashboard, study, with_status("APPROVED", 2))
    assert new_lists(dashboard, database, study) == [full_bonuses(1, 3), full_bonuses(2)]
    assert "p004 Not in Prolific&#39;s export 100.0% 2.00 GBP" in page_text(dashboard, study)
    upload(dashboard, study, with_status("APPROVED", 2, 4))
    assert new_lists(dashboard, database, study) == [full_bonuses(4)]


@pytest.mark.parametrize(
    "filenames", [("a.csv", "a.csv"), (f"prolific_export_{PILOT}.csv", f"prolific_export_{MAIN}.csv")]
)
def test_exports_tell_apart_people_whose_study_was_not_recorded(client, dashboard, database, study, filenames):
    for person in (1, 2, 3):
        play_over_http(client, database, study, query=prolific_query(person))
    with database.write() as connection:
        connection.execute(recruits.update().values(recruiter_study_id=None))
    dashboard.post(f"{study.path}/payments/batches")
    upload(dashboard, study, with_status("APPROVED", 1, 3), filenames[0])
    # The first person opened the main study too, and returned it.
    upload(dashboard, study, [*with_status("APPROVED", 2), (1, "d" * 24, "RETURNED")], filenames[1])
    assert exclusions(database)["p001"] is None
    assert dashboard.post(f"{study.path}/payments/batches/1/list").status_code == 409
    dashboard.post(f"{study.path}/payments/batches/1/cancel")
    assert new_lists(dashboard, database, study) == [full_bonuses(1, 3), full_bonuses(2)]


def test_connect_gets_a_file_with_a_header_for_each_project(client, dashboard, database, add_study):
    study = add_study(recruitment={"platform": "connect", "exits": {"finished": "C9"}}, protocol=SHORT)
    for query in ("participantId=A1&projectId=P1", "participantId=B2&projectId=P2"):
        play_over_http(client, database, study, query=query)
    assert new_lists(dashboard, database, study) == ["Participant,Amount\nA1,2.00\n", "Participant,Amount\nB2,2.00\n"]


def test_a_bonus_earned_without_an_id_is_shown(client, dashboard, database, add_study):
    study = add_study(protocol=SHORT)
    play_over_http(client, database, study)
    assert "p001 Came without a recruiter&#39;s id 100.0% 2.00 GBP" in page_text(dashboard, study)


def test_credit_that_sona_has_not_confirmed_is_shown(client, dashboard, database, add_study):
    link = "https://school.example/webstudy_credit.aspx?survey_code={id}"
    study = add_study(recruitment={"platform": "sona", "exits": {"finished": link}}, protocol=SHORT)
    for number, trials in enumerate((None, None, 1)):
        play_over_http(client, database, study, query=f"id={number}", trials=trials)
    with database.write() as connection:
        connection.execute(recruits.update().where(recruits.c.recruiter_id == "0").values(credited_at=now()))
    assert re.search(r"Credit not confirmed \(1\).* p002 None so far", page_text(dashboard, study))


def test_only_those_whom_prolific_will_not_pay_are_to_be_paid(client, dashboard, database, add_study):
    study = add_study(recruitment=PROLIFIC, protocol=SHORT | {"fixation_ms": 10_000})
    statuses = ("SCREENED OUT", "REJECTED", "ACTIVE", "TIMED-OUT", "AWAITING REVIEW", "TIMED-OUT")
    for person in range(4):
        play_over_http(client, database, study, never, query=prolific_query(person))
    for person in (4, 5):
        script = Visitor(client, database, study)
        script.enrol(query=prolific_query(person))
        script.play(chooser(always))
    upload(dashboard, study, [with_status(status, person)[0] for person, status in enumerate(statuses)])
    assert "Finished, but unpaid (1)" in page_text(dashboard, study)
    assert [found[:2] for found in mismatches(dashboard, study)] == [
        ("Finished, but unpaid", prolific_id(3)),
        ("Finished, but not yet submitted", prolific_id(2)),
        ("Screened out", prolific_id(0)),
        ("Finished, but rejected", prolific_id(1)),
        ("Submitted with impossible trials", prolific_id(4)),
    ]


def test_ids_leave_only_in_logged_downloads(client, dashboard, database, study):
    play_over_http(client, database, study, query=prolific_query(1))
    upload(dashboard, study, with_status("TIMED-OUT", 1) + with_status("APPROVED", 2))
    dashboard.post(f"{study.path}/payments/batches")
    for tab in ("payments", "participants"):
        text = dashboard.get(f"{study.path}/{tab}").text
        assert "p001" in text and not any(secret in text for secret in (prolific_id(1), prolific_id(2), "DONE1"))
    for path in ("batches/1/list", "export/mismatches"):
        assert prolific_id(1) in dashboard.post(f"{study.path}/payments/{path}").text
    assert [(row.by, row.change) for row in all_rows(database, study_changes)[-2:]] == [
        ("experimenter", "Bonus batch 1 downloaded: 2.00 GBP for 1"),
        ("experimenter", "Recruiters' ids of the mismatches downloaded"),
    ]


def test_no_write_reads_the_trials_of_people_whom_it_does_not_change(client, dashboard, database, add_study):
    study = add_study(recruitment=PROLIFIC, protocol=SHORT, exclusions={"max_fast_share": 0.5})
    play_over_http(client, database, study, query=prolific_query(1))
    statements = []

    @sa.event.listens_for(sa.Engine, "before_cursor_execute")
    def note(connection, cursor, statement, *_):
        if connection.engine is database.writer:
            statements.append(statement)

    try:
        upload(dashboard, study, with_status("APPROVED", 1))
        assert new_lists(dashboard, database, study) == [full_bonuses(1)]
        dashboard.post(f"{study.path}/payments/export/forget")
    finally:
        sa.event.remove(sa.Engine, "before_cursor_execute", note)
    assert statements and not [statement for statement in statements if "trials" in statement]


def test_the_export_is_checked_both_ways(client, dashboard, database, study):
    for person in (1, 2, 3, 4):
        play_over_http(client, database, study, never if person == 2 else wrong_in(), query=prolific_query(person))
    play_over_http(client, database, study, query=prolific_query(5), trials=3)
    play_over_http(client, database, study, query=prolific_query(6), trials=3).ask("/p/withdraw", {})
    statuses = {
        1: "APPROVED",
        2: "TIMED-OUT",
        3: "RETURNED",
        5: "AWAITING REVIEW",
        6: "APPROVED",
        7: "APPROVED",
        8: "RETURNED",
    }
    rows = [(person, f"b{person:023x}", status) for person, status in statuses.items()] + [(1, "other", "RETURNED")]
    for _ in range(2):
        assert "1 person has both" in upload(dashboard, study, rows).text
    assert mismatches(dashboard, study) == [
        ("Finished, but unpaid", prolific_id(2), "Missed the criterion"),
        ("Finished, but unpaid", prolific_id(3), "Finished"),
        ("Finished, but not in the export", prolific_id(4), "Finished"),
        ("Submitted without data", prolific_id(5), "Stopped after 3 trials"),
        ("Submitted without data", "", "Withdrew, or was deleted"),
        ("Submitted without data", prolific_id(7), "Never enrolled"),
    ]
    assert prolific_id(6) not in str(everything_stored(database))
    assert exclusions(database)["p003"] == "returned"
    assert "Welsh" not in str(everything_stored(database))

    dashboard.post(f"{study.path}/payments/export/forget")
    assert exclusions(database)["p003"] is None
    assert dashboard.post(f"{study.path}/payments/export/mismatches").status_code == 404


def test_the_export_of_another_study_changes_nothing(client, dashboard, database, study):
    play_over_http(client, database, study, query=prolific_query(1))
    before = everything_stored(database)
    assert "another study" in upload(dashboard, study, [(1, "c" * 24, "RETURNED")]).text
    assert everything_stored(database) == before


def test_an_export_saved_by_a_spreadsheet_reads_the_same():
    text = "My study\n\nparticipant_id;STATUS\n007;Timed out\n;\n008; awaiting_review \n"
    assert read_export(text.encode(), "export.csv") == [
        Submission("007", None, "TIMED-OUT"),
        Submission("008", None, "AWAITING REVIEW"),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Participant id,Age\na,3\n", "no column named Status"),
        ("Participant id,Status\n", "lists no submissions"),
        ("Participant id,Status\na,PAID\n", "line 2: the status 'PAID'"),
        ("Participant id,Status\na,APPROVED\n5.1E+23,APPROVED\n", "line 3: '5.1E\\+23' is not a participant id"),
    ],
)
def test_a_bad_export_is_refused_with_its_cause(text, message):
    with pytest.raises(RefusedError, match=message):
        read_export(text.encode(), "export.csv")


def test_a_batch_waits_for_its_own_export_and_need_not_be_cancelled(client, dashboard, database, study):
    for person, recruiter_study_id in enumerate((PILOT, MAIN), 1):
        play_over_http(client, database, study, query=sent_by(recruiter_study_id, person))
    dashboard.post(f"{study.path}/payments/batches")
    main_list = f"{study.path}/payments/batches/{all_rows(database, bonus_batches)[1].id}/list"
    upload(dashboard, study, with_status("APPROVED", 1))
    assert dashboard.post(main_list).status_code == 409
    assert "Upload the latest export of its Prolific study" in page_text(dashboard, study)
    upload(dashboard, study, with_status("APPROVED", 2))
    assert dashboard.post(main_list).text == full_bonuses(2)


def test_someone_about_to_withdraw_is_told_what_becomes_of_a_bonus(client, add_study):
    for name, pence in (("paid", 200), ("unpaid", 0)):
        add_study(name=name, payment={"max_bonus_pence": pence})
        dialog = client.get(f"/s/{name}").text.partition("<dialog")[2].partition("</dialog")[0]
        assert "It cannot be undone" in dialog and ("bonus" in dialog) == bool(pence)
