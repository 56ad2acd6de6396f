from concurrent.futures import ThreadPoolExecutor

import pytest

from app.database.tables import observers
from app.participants.payment_tables import bonus_batches, bonuses
from app.participants.submissions import Submission, read_export, reconcile
from ml.errors import RefusedError
from tests.participants.play import (
    PROLIFIC,
    all_rows,
    everything_stored,
    exclusions,
    never,
    play_over_http,
    prolific_id,
    prolific_query,
)


@pytest.fixture
def study(add_study):
    return add_study(recruitment=PROLIFIC)


def wrong_in(*conditions):
    return lambda phase, stimulus: phase == "training" or stimulus.condition not in conditions


def upload(dashboard, study, rows):
    lines = [
        f'{submission},{prolific_id(person)},{status},CONSENT_REVOKED,"English, Welsh"'
        for person, submission, status in rows
    ]
    text = "\r\n".join(["\ufeffSubmission id,Participant id,Status,Age,Fluent languages", *lines])
    return dashboard.post(f"{study.path}/payments/export", files={"export": ("prolific_export.csv", text.encode())})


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
    with database.read() as connection:
        check = reconcile(connection, study)
    assert [(each.name, each.status) for each in check.unpaid] == [
        ("p002", "TIMED-OUT"),
        ("p003", "RETURNED"),
        ("p004", None),
    ]
    assert [(each.recruiter_id, each.data) for each in check.without_data] == [
        (prolific_id(5), "Stopped after 3 trials"),
        (prolific_id(6), "Withdrew, or was deleted"),
        (prolific_id(7), "Never enrolled"),
    ]
    assert exclusions(database)["p003"] == "returned"
    assert "Welsh" not in str(everything_stored(database))

    dashboard.post(f"{study.path}/payments/export/forget")
    assert exclusions(database)["p003"] is None
    with database.read() as connection:
        assert reconcile(connection, study) is None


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
