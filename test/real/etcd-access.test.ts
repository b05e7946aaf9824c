import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { REAL_CLOCK } from "../../src/chaos/common/clock.ts";
import { prepare } from "../../src/chaos/plan/prepare.ts";
import { Gateway } from "../../src/chaos/subjects/etcd/gateway.ts";
import { Random } from "../../src/simulator/random.ts";
import { eventually, NEVER, sharedCluster } from "./clusters.ts";
import { expectValid, run } from "./harness.ts";

const PASSWORD = "p@ss/w0rd:é";
const base64 = (text: string) => Buffer.from(text).toString("base64");

// It lends its folder, ports and cleaning up to a member that asks for a certificate and a password.
const open = sharedCluster({ type: "etcd" }, "cas-register");
const file = (name: string) => join(open.site.folder, name);
const tls = () => ({ cacert: file("ca.crt"), cert: file("client.crt"), key: file("client.key") });
const pem = () => ({ ca: readFileSync(tls().cacert), cert: readFileSync(tls().cert), key: readFileSync(tls().key) });
const as = (user: string, password = PASSWORD) => `https://${user}:${encodeURIComponent(password)}@${host}`;
let host: string;

function certify(name: string, subject: string, ...more: string[]): void {
  const key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", file(`${name}.key`)];
  execFileSync("openssl", ["req", "-x509", ...key, "-out", file(`${name}.crt`), "-subj", subject, ...more], {
    stdio: "pipe",
  });
}

beforeAll(async () => {
  const signed = ["-CA", file("ca.crt"), "-CAkey", file("ca.key")];
  certify("ca", "/CN=authority");
  certify("server", "/O=server", ...signed, "-addext", "subjectAltName=IP:127.0.0.1");
  certify("client", "/O=client", ...signed);
  certify("named", "/CN=tester", ...signed);
  host = `127.0.0.1:${await open.site.port()}`;
  const peer = `http://127.0.0.1:${await open.site.port()}`;
  const options = {
    "data-dir": file("guarded"),
    "listen-client-urls": `https://${host}`,
    "advertise-client-urls": `https://${host}`,
    "listen-peer-urls": peer,
    "initial-advertise-peer-urls": peer,
    "initial-cluster": `default=${peer}`,
    "cert-file": file("server.crt"),
    "key-file": file("server.key"),
    "trusted-ca-file": file("ca.crt"),
    "client-cert-auth": true,
    "bcrypt-cost": 4,
    "heartbeat-interval": 20,
    "election-timeout": 200,
  };
  const member = open.site.daemon("guarded", {
    program: "etcd",
    args: Object.entries(options).map(([name, value]) => `--${name}=${value}`),
  });
  await member.start();
  const admin = new Gateway(`https://${host}`, pem());
  const post = (method: string, body: object) => admin.post(method as never, body, NEVER);
  await eventually(() => post("kv/range", { key: base64("a") }));
  for (const name of ["root", "tester", "guest"]) {
    await post("auth/user/add", { name, password: PASSWORD });
    await post("auth/role/add", { name });
    await post("auth/user/grant", { user: name, role: name });
  }
  await post("auth/role/grant", {
    name: "tester",
    perm: { permType: "READWRITE", key: base64("alibi_"), range_end: base64("alibi`") },
  });
  await post("auth/enable", {});
}, 120_000);

const attaching = (address: string, settings: object) => ({
  subject: { type: "etcd", attach: true, nodes: [{ address }], settings },
  workload: { model: "list-append", rate: 100, clients: 4, timeout: "5s" },
});

test("a run attaches with TLS and a password, and saves the password nowhere", async () => {
  const result = await run(attaching(as("tester"), { tls: tls() }), "1s");
  expectValid(result);
  const saved = readdirSync(result.folder).map((name) => readFileSync(join(result.folder, name), "utf8"));
  expect(saved.join() + JSON.stringify(result)).not.toMatch(/w0rd/);
});

test("a token that the member no longer takes is replaced", async () => {
  const tester = new Gateway(as("tester"), pem());
  const put = () => tester.post("kv/put", { key: base64("alibi_x"), value: base64("1") }, NEVER);
  const revisionOf = ({ header }) => Number(header.revision);
  const before = revisionOf(await put());
  // A change of password, even to the same one, ends the user's tokens.
  await new Gateway(as("root"), pem()).post(
    "auth/user/changepw" as never,
    { name: "tester", password: PASSWORD },
    NEVER,
  );
  expect(revisionOf(await put())).toBe(before + 1);
});

test("a password is no harm where etcd asks for none", async () => {
  const address = open.cluster.nodes[0]!.address!.replace("//", "//someone:unneeded@");
  expect(await new Gateway(address).post("kv/range", { key: base64("a") }, NEVER)).toHaveProperty("header");
});

test.each([
  ["a wrong password", () => attaching(as("tester", "wrong-w0rd"), { tls: tls() }), /check the user and password/],
  ["no user", () => attaching(host, { tls: tls() }), /must give a user/],
  ["a user with no rights", () => attaching(as("guest"), { tls: tls() }), /readwrite on the prefix alibi_/],
  ["an unknown authority", () => attaching(as("tester"), {}), /its authority in tls.cacert/],
  ["no certificate", () => attaching(as("tester"), { tls: { cacert: file("ca.crt") } }), /give a client certificate/],
  [
    "a named certificate",
    () => attaching(as("tester"), { tls: { ...tls(), cert: file("named.crt"), key: file("named.key") } }),
    /has no common name/,
  ],
  ["another's key", () => attaching(as("tester"), { tls: { ...tls(), key: file("named.key") } }), /must fit/],
  ["a missing file", () => attaching(as("tester"), { tls: { cacert: file("none") } }), /ENOENT/],
  ["certificates with http", () => attaching(`http://${host}`, { tls: tls() }), /a URL with https/],
])("%s is refused, with the cause", async (_name, scenario, cause) => {
  const prepared = await prepare({ name: "test", ...scenario() });
  const site = open.host.site(prepared, REAL_CLOCK, new Random(1), NEVER);
  const refusal = await prepared.subject.attach!(site).catch((error) => error);
  expect(refusal).toMatchObject({ code: "usage", message: expect.stringMatching(cause) });
  expect(refusal.message).not.toMatch(/w0rd/);
});
