// cellcheck's driver protocol, for any service that can run a command and move files.
"use strict";
const fs = require("node:fs");

const PROTOCOL = 1;
const DRIVER_FAULT = 125;
const SUPPLIED = [
  "filesystem.readonly_inputs",
  "resources.wall_time_seconds",
  "resources.output_bytes",
  "filesystem.output_allowlist",
  "cleanup.retain_outputs_only",
];

/**
 * @param {import("./types").Service} service
 * @param {string} verb
 * @param {import("./types").Request} request
 * @returns {Promise<object | void>}
 */
async function answer(service, verb, request) {
  const features = [...service.description.features, "upload_many"];
  if (verb === "describe") return { protocol: PROTOCOL, supplies: SUPPLIED, ...service.description, features };
  if (verb === "upload") return require("./upload").upload(await service.open(request), request, [request]);
  if (verb === "upload_many") return require("./upload").upload(await service.open(request), request, request.uploads);
  if (verb === "download") return require("./download").download(await service.open(request), request);
  if (!Object.hasOwn(service.verbs, verb)) throw new Error(`there is no verb ${verb}`);
  return service.verbs[verb](request);
}

/**
 * @param {import("./types").Service} service
 * @param {string} verb
 * @returns {Promise<number>}
 */
async function call(service, verb) {
  /** @type {import("./types").Request} */
  const request = JSON.parse(fs.readFileSync(0, "utf8"));
  if (request.protocol !== PROTOCOL) throw new Error(`this driver speaks protocol ${PROTOCOL}`);
  try {
    if (verb === "exec") return await require("./exec").exec(await service.open(request), request);
    console.log(JSON.stringify((await answer(service, verb, request)) ?? {}));
    return 0;
  } catch (error) {
    if (!service.isRateLimit(error)) throw error;
    // Calls that met the limit together should not come back together.
    const retry = JSON.stringify({ retry_after_seconds: 0.5 + Math.random() });
    if (verb === "exec") fs.writeFileSync(request.result, retry);
    else console.log(retry);
    return DRIVER_FAULT;
  }
}

/** @param {import("./types").Service} service */
exports.serve = async (service) => {
  const verb = process.argv[2];
  const usage = () => Promise.reject(new Error("usage: cellcheck run --remote --driver THIS_FILE"));
  const status = await (verb ? call(service, verb) : usage()).catch((error) => {
    console.error(error.cause ? `${error}: ${error.cause}` : String(error));
    return DRIVER_FAULT;
  });
  // An SDK's idle connections would keep the process alive.
  process.stdout.write("", () => process.stderr.write("", () => process.exit(status)));
};

/**
 * The values of the contract's own variables. One with an audience would have to be exchanged first.
 * The rest of the environment holds decoys, and the service's key.
 * @param {import("./types").Contract} contract
 * @returns {Record<string, string>}
 */
exports.credentialsOf = ({ credentials }) =>
  Object.fromEntries(
    credentials.flatMap(({ name, audience }) => (name && !audience ? [[name, process.env[name] ?? ""]] : [])),
  );
