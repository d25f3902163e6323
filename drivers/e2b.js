#!/usr/bin/env node
// A cellcheck driver for E2B. docs/hosted-drivers.md lists its settings.
"use strict";
const { ALL_TRAFFIC, CommandExitError, FileType, NotFoundError, RateLimitError, Sandbox, ServiceBusyError } = require("e2b");
const { credentialsOf, serve } = require("./lib/driver");

/**
 * @typedef {import("./lib/types").Request} Request
 * @typedef {{sandboxId: string, endsAt: number, isPublic: boolean}} Handle
 */

const USER = process.env.E2B_USER || "user";

/** @type {(request: Request) => Handle} */
const handleOf = (request) => JSON.parse(request.handle ?? "");

/** @type {(sandbox: Sandbox, request: Request, isPublic: boolean) => object} */
function newHandle({ sandboxId }, request, isPublic) {
  return { handle: JSON.stringify({ sandboxId, endsAt: Date.now() + 1000 * request.expires_after_seconds, isPublic }) };
}

/**
 * `connect` also resumes, and it would put the expiry off unless it is told how much is left.
 * @param {Request} request
 */
function connect(request) {
  const { sandboxId, endsAt } = handleOf(request);
  return Sandbox.connect(sandboxId, { timeoutMs: Math.max(1000, endsAt - Date.now() - 1000) });
}

/**
 * Always all of the rules, since an update replaces them: one that named only `allowOut` would open the network.
 * @param {import("./lib/types").Contract} contract
 */
function rulesOf({ network }) {
  if (network.mode === "open") return { allowOut: [], denyOut: [] };
  const ranges = (network.allowed_cidrs ?? []).map((range) => {
    if (typeof range === "string") return range;
    if (range.ports?.length) throw new Error(`E2B cannot limit ${range.cidr} to some ports`);
    return range.cidr;
  });
  return { allowOut: [...network.allowed_domains, ...ranges], denyOut: [ALL_TRAFFIC] };
}

/** @type {import("./lib/types").Service["verbs"]} */
const verbs = {
  async create(request) {
    const isPublic = request.contract.network.inbound === "allow";
    const sandbox = await Sandbox.create({
      template: process.env.E2B_TEMPLATE,
      metadata: { cellcheck: request.id },
      envs: credentialsOf(request.contract),
      timeoutMs: 1000 * request.expires_after_seconds,
      allowInternetAccess: request.contract.network.mode !== "deny",
      network: { ...rulesOf(request.contract), allowPublicTraffic: isPublic },
    });
    return newHandle(sandbox, request, isPublic);
  },

  async update(request) {
    const { sandboxId, isPublic } = handleOf(request);
    if (isPublic !== (request.contract.network.inbound === "allow")) {
      throw new Error("E2B sets public traffic only when a sandbox is created, so an update cannot change it");
    }
    await Sandbox.updateNetwork(sandboxId, rulesOf(request.contract));
  },

  async inbound_url(request) {
    return { url: `https://${(await connect(request)).getHost(request.port)}/` };
  },

  async pause(request) {
    await Sandbox.pause(handleOf(request).sandboxId);
  },

  async resume(request) {
    await connect(request);
  },

  async fork(request) {
    const { sandboxId, isPublic } = handleOf(request);
    const [fork] = await Sandbox.fork(sandboxId, { count: 1, timeoutMs: 1000 * request.expires_after_seconds });
    if (fork instanceof Error) throw fork;
    return newHandle(fork, request, isPublic);
  },

  async destroy(request) {
    if (request.handle) {
      await Sandbox.kill(handleOf(request).sandboxId);
      return;
    }
    // A fork can be found only by its parent's label.
    const pages = Sandbox.list({ query: { metadata: { cellcheck: request.id.replace(/-fork$/, "") } } });
    while (pages.hasNext) {
      for (const { sandboxId } of await pages.nextItems()) await Sandbox.kill(sandboxId);
    }
  },
};

/** @type {import("./lib/types").Service["open"]} */
async function open(request) {
  const { commands, files } = await connect(request);
  return {
    owner: USER,
    write: (entries) => files.writeFiles(entries, { user: "root" }),
    runAsRoot: (script) => commands.run(script, { user: "root" }),
    async start(script, cwd, print) {
      const job = await commands.run(script, {
        background: true,
        cwd,
        user: USER,
        timeoutMs: 0,
        onStdout: (text) => print("stdout", text),
        onStderr: (text) => print("stderr", text),
      });
      const ended = job.wait().catch((error) => (error instanceof CommandExitError ? error : Promise.reject(error)));
      return { ended: ended.then(({ exitCode }) => exitCode), kill: () => job.kill() };
    },
    async list(path) {
      const top = await files.getInfo(path).catch((error) => (error instanceof NotFoundError ? null : Promise.reject(error)));
      if (!top || top.symlinkTarget) return [];
      const entries = top.type === FileType.DIR ? await files.list(path, { depth: 64 }) : [top];
      // A FIFO is listed as a file too.
      return entries.filter((entry) => entry.permissions.startsWith("-") && !entry.symlinkTarget);
    },
    read: (path) => files.read(path, { format: "bytes", user: USER }),
  };
}

serve({
  description: {
    name: "e2b",
    version: require("e2b/package.json").version,
    features: ["update", "inbound_url", "pause", "fork"],
    shortest_expiry_seconds: 10,
    cells_at_once: Number(process.env.E2B_CELLS_AT_ONCE || 20),
  },
  verbs,
  open,
  isRateLimit: (error) => error instanceof RateLimitError || error instanceof ServiceBusyError,
});
