"""What the RQ worker runs. It imports this by name."""

from rq import get_current_job


def square(number):
    return number * number


def sum_of_dependencies():
    return sum(job.return_value() for job in get_current_job().fetch_dependencies())


def succeed_on_attempt(wanted):
    job = get_current_job()
    attempt = job.connection.incr(f"attempts:{job.id}")
    if attempt < wanted:
        raise RuntimeError(f"attempt {attempt} failed")
    return attempt


def announce(text):
    get_current_job().connection.rpush("announcements", text)
