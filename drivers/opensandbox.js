#!/usr/bin/env node
// A cellcheck driver for OpenSandbox. docs/hosted-drivers.md lists its settings.
"use strict";
const { Sandbox, SandboxApiException, SandboxManager } = require("@alibaba-group/opensandbox");
const { credentialsOf, serve } = require("./lib/driver");

/**
 * @typedef {import("./lib/types").Request} Request
 * @typedef {{sandboxId: string, uid: number, gid: number}} Handle
 */

const NOBODY = 65534;
const SHORTEST_EXPIRY_SECONDS = 60;
const connectionConfig = { disableMetrics: true };

/** @type {(request: Request) => Handle} */
const handleOf = (request) => JSON.parse(request.handle ?? "");

/** @type {(request: Request) => Promise<Sandbox>} */
const connect = (request) =>
  Sandbox.connect({ connectionConfig, sandboxId: handleOf(request).sandboxId, skipHealthCheck: true });

/** @type {(error: unknown, status: number) => boolean} */
const hasStatus = (error, status) => error instanceof SandboxApiException && error.statusCode === status;

/** @type {(error: unknown) => undefined | Promise<never>} */
const unlessMissing = (error) => (hasStatus(error, 404) ? undefined : Promise.reject(error));

/**
 * @param {import("./lib/types").Contract} contract
 * @returns {Required<Pick<import("@alibaba-group/opensandbox").NetworkPolicy, "defaultAction" | "egress">>}
 */
function policyOf({ network }) {
  if (network.mode === "open") return { defaultAction: "allow", egress: [] };
  if (network.allowed_cidrs?.length) throw new Error("OpenSandbox's API has no rules for address ranges");
  return { defaultAction: "deny", egress: network.allowed_domains.map((target) => ({ action: "allow", target })) };
}

/** @type {import("./lib/types").Service["verbs"]} */
const verbs = {
  async create({ id, contract, expires_after_seconds: seconds }) {
    const image = process.env.OPEN_SANDBOX_IMAGE;
    if (!image) throw new Error("OPEN_SANDBOX_IMAGE must name the image to start");
    const { cpu_millis: cpu, memory_mb: memory } = contract.resources;
    const sandbox = await Sandbox.create({
      connectionConfig,
      image,
      metadata: { cellcheck: id },
      env: credentialsOf(contract),
      resource: { cpu: `${cpu ?? 1000}m`, memory: `${memory ?? 2048}Mi` },
      networkPolicy: policyOf(contract),
      secureAccess: contract.network.inbound === "deny" && process.env.OPEN_SANDBOX_SECURE_ACCESS !== "0",
      timeoutSeconds: Math.max(seconds, SHORTEST_EXPIRY_SECONDS),
    });
    const { uid = NOBODY, gid = uid } = contract.identity === "caller" ? {} : contract.identity;
    return { handle: JSON.stringify({ sandboxId: sandbox.id, uid, gid }) };
  },

  // A patch only adds, so a name that is no longer allowed must be deleted.
  async update(request) {
    const sandbox = await connect(request);
    const [present, wanted] = [await sandbox.getEgressPolicy(), policyOf(request.contract)];
    if (present.defaultAction !== wanted.defaultAction) throw new Error("an update cannot change the default action");
    const names = wanted.egress.map(({ target }) => target);
    const gone = (present.egress ?? []).map(({ target }) => target).filter((name) => !names.includes(name));
    if (gone.length > 0) await sandbox.deleteEgressRules(gone);
    if (names.length > 0) await sandbox.patchEgressRules(wanted.egress);
  },

  async inbound_url(request) {
    return { url: await (await connect(request)).getEndpointUrl(request.port) };
  },

  // By the label too, since a `create` that met the rate limit half way may have left one behind.
  async destroy(request) {
    const manager = SandboxManager.create({ connectionConfig });
    if (request.handle) await manager.killSandbox(handleOf(request).sandboxId).catch(unlessMissing);
    const { items } = await manager.listSandboxInfos({ metadata: { cellcheck: request.id } });
    for (const { id } of items) await manager.killSandbox(id).catch(unlessMissing);
  },
};

/** @type {import("./lib/types").Service["open"]} */
async function open(request) {
  const { uid, gid } = handleOf(request);
  const { commands, files } = await connect(request);
  return {
    owner: `${uid}:${gid}`,
    write: (entries) => files.writeFiles(entries),
    async runAsRoot(script) {
      const { exitCode, logs } = await commands.run(script, { uid: 0, gid: 0 });
      if (exitCode !== 0) throw new Error(`a command as root failed: ${logs.stderr.map(({ text }) => text).join(" ")}`);
    },
    async start(script, cwd, print) {
      // Each message is one line, without its end.
      /** @type {(stream: "stdout" | "stderr") => (message: {text: string}) => void} */
      const relay = (stream) => ({ text }) => print(stream, text.endsWith("\n") ? text : `${text}\n`);
      /** @type {(id: string) => void} */
      let onStart = () => {};
      /** @type {Promise<string>} */
      const started = new Promise((resolve) => (onStart = resolve));
      const run = commands.run(
        script,
        { workingDirectory: cwd, uid, gid },
        { onInit: ({ id }) => onStart(id), onStdout: relay("stdout"), onStderr: relay("stderr"), skipAccumulation: true },
      );
      await Promise.race([started, run]);
      return {
        ended: run.then(({ exitCode }) => exitCode ?? Promise.reject(new Error("the command ended with no status"))),
        kill: async () => commands.interrupt(await started),
      };
    },
    async list(path) {
      const [top] = Object.values((await files.getFileInfo([path]).catch(unlessMissing)) ?? {});
      const entries = top?.type === "directory" ? await files.listDirectory({ path, depth: 64 }) : [top];
      return entries.filter((entry) => entry?.type === "file").map(({ path, size }) => ({ path, size: size ?? 0 }));
    },
    read: (path) => files.readBytes(path),
  };
}

serve({
  description: {
    name: "opensandbox",
    version: require("./package.json").dependencies["@alibaba-group/opensandbox"],
    features: ["update", "inbound_url"],
    shortest_expiry_seconds: SHORTEST_EXPIRY_SECONDS,
  },
  verbs,
  open,
  isRateLimit: (error) => hasStatus(error, 429),
});
