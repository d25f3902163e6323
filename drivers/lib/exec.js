// The deadline and the output cap, which the services leave to their callers.
"use strict";
const fs = require("node:fs");
const { setTimeout: sleep } = require("node:timers/promises");
const { shellLine } = require("./shell");

const KILLED = 137;

/**
 * @param {import("./types").Cell} cell
 * @param {import("./types").Request} request
 * @returns {Promise<number>} the job's exit status
 */
exports.exec = async (cell, { command, cwd, result, contract }) => {
  /** @type {{timed_out: boolean, truncated: boolean, limit?: string, exit_code?: number}} */
  const record = { timed_out: false, truncated: false };
  let room = contract.resources.output_bytes ?? Infinity;
  const job = await cell.start(`exec ${shellLine(command)}`, cwd, (stream, text) => {
    const bytes = Buffer.from(text);
    if (bytes.length > room) Object.assign(record, { truncated: true, limit: "output" });
    process[stream].write(bytes.subarray(0, room));
    room = Math.max(0, room - bytes.length);
  });

  /** @param {number} seconds */
  const deadline = async (seconds) => {
    await sleep(1000 * seconds);
    Object.assign(record, { timed_out: true, limit: "wall_time" });
    // The cell is destroyed next, whatever comes of this.
    await Promise.race([job.kill().catch(() => {}), sleep(1000)]);
    return sleep(1000, KILLED);
  };
  const seconds = contract.resources.wall_time_seconds;
  const status = await Promise.race(seconds ? [job.ended, deadline(seconds)] : [job.ended]).catch((cause) => {
    // Whatever it was, a command that has started must not be tried again.
    throw new Error("the command broke off", { cause });
  });
  record.exit_code = record.timed_out || status < 0 ? KILLED : status;
  fs.writeFileSync(result, JSON.stringify(record));
  return record.exit_code;
};
