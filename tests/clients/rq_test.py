"""RQ, with its own worker program in another process."""

import subprocess
import sys
from datetime import timedelta

import rq_jobs
from rq import Queue, Retry, Worker
from rq.command import send_shutdown_command
from server import HOST, PATIENCE_SECONDS, PORT, ServerTest


class RqTest(ServerTest):
    def setUp(self):
        super().setUp()
        self.queue = Queue(connection=self.connect(decode_responses=False))

    def start_worker(self, *flags):
        command = [sys.executable, "-B", "-m", "rq.cli", "worker", "--logging_level", "CRITICAL"]
        worker = subprocess.Popen([*command, "--url", f"redis://{HOST}:{PORT}", *flags])
        self.addCleanup(worker.wait)
        self.addCleanup(worker.kill)
        return worker

    def work_until_idle(self):
        self.assertEqual(self.start_worker("--burst").wait(PATIENCE_SECONDS), 0)

    def next_announcement(self):
        return self.redis.blpop("announcements", PATIENCE_SECONDS)[1]

    def test_a_job_waits_for_its_dependencies(self):
        squares = [self.queue.enqueue(rq_jobs.square, number) for number in range(1, 6)]
        total = self.queue.enqueue(rq_jobs.sum_of_dependencies, depends_on=squares)
        self.assertEqual(total.get_status(), "deferred")
        self.work_until_idle()
        self.assertEqual(total.return_value(), 55)
        self.assertEqual(self.queue.finished_job_registry.count, 6)

    def test_a_job_is_retried_up_to_its_limit(self):
        lucky = self.queue.enqueue(rq_jobs.succeed_on_attempt, 3, retry=Retry(max=2))
        doomed = self.queue.enqueue(rq_jobs.succeed_on_attempt, 3, retry=Retry(max=1))
        self.work_until_idle()
        self.assertEqual(lucky.return_value(), 3)
        self.assertEqual(self.queue.failed_job_registry.get_job_ids(), [doomed.id])
        self.assertIn("attempt 2 failed", doomed.latest_result().exc_string)

    def test_a_standing_worker_takes_scheduled_jobs_new_jobs_and_commands(self):
        self.queue.enqueue_in(timedelta(milliseconds=100), rq_jobs.announce, "scheduled")
        worker = self.start_worker("--with-scheduler", "--name", "standing")
        self.assertEqual(self.next_announcement(), "scheduled")
        self.queue.enqueue(rq_jobs.announce, "new")
        self.assertEqual(self.next_announcement(), "new")
        self.assertEqual([each.name for each in Worker.all(queue=self.queue)], ["standing"])

        send_shutdown_command(self.queue.connection, "standing")
        self.assertEqual(worker.wait(PATIENCE_SECONDS), 0)
        self.assertEqual(Worker.all(queue=self.queue), [])
