import { milliseconds, timeoutArg, type WaitOptions } from "../options.js";
import type { Arg, Reply } from "../resp.js";
import { Recipe, textOf } from "./recipe.js";

/** One delivery of a job. A job is delivered at least once, so its work should be repeatable. */
export interface Job {
  id: string;
  /** Read as UTF-8. */
  payload: string;
  payloadBuffer: Buffer;
  /** 1 at the first delivery. */
  attempt: number;
  /** In a delay queue, it changes when the job is replaced or rescheduled. */
  version: number | bigint;
}

export interface DelayQueueOptions {
  /** A job that is not acknowledged for this many milliseconds is delivered again (30 s). */
  visibilityTimeout?: number;
  /** After this many deliveries a job becomes a dead letter (5). */
  maxAttempts?: number;
}

export interface WorkQueueOptions extends DelayQueueOptions {
  /** Each group gets every job, and gives it to one of its consumers (`"default"`). */
  group?: string;
  /** The milliseconds that an acknowledged job is kept for a group that joins late (10 minutes). */
  retention?: number;
  maxRetainedJobs?: number;
  maxRetainedBytes?: number;
}

function jobOf(reply: Reply<Buffer>): Job {
  const [id, payload, attempt, version] = reply as [Buffer, Buffer, number, number | bigint];
  return { id: textOf(id), payload: textOf(payload), payloadBuffer: payload, attempt, version };
}

function delivery(job: Job): Arg[] {
  return [job.id, job.attempt, job.version];
}

abstract class JobQueue extends Recipe {
  /** Claims a job, waiting up to `timeout` (zero) for one. */
  async take(options: WaitOptions = {}): Promise<Job | null> {
    const request = ["take", timeoutArg(options)];
    const job = await this.ask(request, { waits: true, signal: options.signal });
    return job === null ? null : jobOf(job);
  }

  /** Marks a job as done. False if it is gone or has been delivered again. */
  async ack(job: Job): Promise<boolean> {
    return (await this.ask(["ack", ...delivery(job)])) as boolean;
  }

  /** Oldest first. */
  async deadLetters(limit = 100): Promise<Job[]> {
    return ((await this.ask(["dead_letters", limit])) as Reply<Buffer>[]).map(jobOf);
  }
}

/** Jobs that each go to one consumer when they are due. Delays are in milliseconds. */
export class DelayQueue extends JobQueue {
  /** Gives the new job's id. */
  async schedule(payload: Arg, delay: number): Promise<string> {
    return textOf(await this.ask(["schedule", payload, milliseconds("the delay", delay)]));
  }

  /** The same, with `key` as the id. It replaces a job that has this id, and then gives false. */
  async scheduleKeyed(key: string, payload: Arg, delay: number): Promise<boolean> {
    const request = ["schedule_keyed", key, payload, milliseconds("the delay", delay)];
    return (await this.ask(request)) as boolean;
  }

  /** Makes a job due `delay` from now, as if it were new. False if there is none. */
  async reschedule(id: string, delay: number): Promise<boolean> {
    return (await this.ask(["reschedule", id, milliseconds("the delay", delay)])) as boolean;
  }

  /** Removes a job, whether it is waiting, taken or dead. False if there is none. */
  async cancel(id: string): Promise<boolean> {
    return (await this.ask(["cancel", id])) as boolean;
  }

  /** Makes a taken job due `delay` from now: to retry it then, or to keep it for that long. */
  async postpone(job: Job, delay: number): Promise<boolean> {
    const request = ["postpone", ...delivery(job), milliseconds("the delay", delay)];
    return (await this.ask(request)) as boolean;
  }

  /** The jobs that are waiting or taken. */
  async size(): Promise<number> {
    return (await this.ask(["size"])) as number;
  }
}

/** Jobs in the order of their arrival, for one or more groups of consumers. */
export class WorkQueue extends JobQueue {
  /** Gives the new job's id. */
  async push(payload: Arg): Promise<string> {
    return textOf(await this.ask(["push", payload]));
  }

  /** Starts a job's visibility timeout again. */
  async extend(job: Job): Promise<boolean> {
    return (await this.ask(["extend", ...delivery(job)])) as boolean;
  }

  async removeDeadLetter(id: string): Promise<boolean> {
    return (await this.ask(["remove_dead_letter", id])) as boolean;
  }

  /** Removes this group and its dead letters, so that no job is kept for it. */
  async removeGroup(): Promise<void> {
    await this.ask(["remove_group"]);
  }
}
