import celery
import pytest
from celery.contrib.testing.worker import start_worker

app = celery.Celery("shop")


@app.task
def add(x, y):
    return x + y


@app.task
def total(numbers):
    return sum(numbers)


@pytest.fixture(scope="module", autouse=True)
def worker(inlay_session_server):
    app.conf.broker_url = app.conf.result_backend = inlay_session_server.url
    with start_worker(app, perform_ping_check=False, shutdown_timeout=60):
        yield


def test_a_result_comes_back_and_expires(inlay_session_server):
    result = add.delay(2, 3)
    assert result.get(timeout=60) == 5
    key = f"celery-task-meta-{result.id}"
    assert inlay_session_server.call("EXISTS", key) == 1
    inlay_session_server.advance(app.conf.result_expires)
    assert inlay_session_server.call("EXISTS", key) == 0


def test_a_chord():
    assert celery.chord(add.s(n, n) for n in range(5))(total.s()).get(timeout=60) == 20
