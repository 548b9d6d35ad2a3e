// Each of an operator's commands at two sizes, to show a cost that grows faster than its job.
// The series of a scenario run once, in their order, on one table.
import { readFileSync } from "node:fs";
import { LIBCPMQ } from "./backlog.ts";
import { type Lab, once } from "./lab.ts";
import { cpmq, measure, timeCpmqctl } from "./programs.ts";
import { mariadbStore, postgresStore, type Store, sqliteStore } from "./stores.ts";
import type { Scenarios, Series, Trial } from "./trials.ts";

const COLUMNS = "messageguid, queuename, osid, ostype, created";

interface Database {
  make: () => Promise<Store>;
  /** The file in test/upgrade with the schema of version 1. */
  oldSchema: string;
  /** Another program's INSERT of so many messages. */
  insert: (rows: number) => string;
  /** The way to create from SQL that the manual shows, if it is not that. */
  create?: (rows: number) => string;
}

const DATABASES: Record<string, Database> = {
  postgres: {
    make: postgresStore,
    oldSchema: "postgresql.schema",
    insert: (rows) => `INSERT INTO oscpmqueue (${COLUMNS})
      SELECT lpad(n::text, 32, '0'), 'Q2', n, 7, now() FROM generate_series(1, ${rows}) AS n`,
    create: (rows) => `SELECT count(cpmq_create('Q2', n, 7)) FROM generate_series(1, ${rows}) AS n`,
  },
  mariadb: {
    make: mariadbStore,
    oldSchema: "mariadb.schema",
    insert: (rows) => `INSERT INTO oscpmqueue (${COLUMNS})
      SELECT lpad(seq, 32, '0'), 'Q2', seq, 7, UTC_TIMESTAMP(6) FROM seq_1_to_${rows}`,
  },
  sqlite: {
    make: sqliteStore,
    oldSchema: "sqlite.schema",
    insert: (rows) => `INSERT INTO oscpmqueue (${COLUMNS})
      SELECT printf('%032d', value), 'Q2', value, 7, datetime() FROM generate_series(1, ${rows})`,
  },
};

const copyAsDeadLetters = (where: string): string =>
  `INSERT INTO cpmq_attempt (${COLUMNS}, state, attempts, suspect, due_ms)
   SELECT ${COLUMNS}, 'dead', 1, 0, 0 FROM oscpmqueue WHERE ${where}`;

/** `cpmqctl init` on tables of version 1, in which a tenth of the messages are dead letters. */
async function timeUpgrade(database: Database, rows: number): Promise<number> {
  const store = await database.make();
  const schema = readFileSync(`test/upgrade/0.1.0/${database.oldSchema}`, "utf8");
  const dead = "osid % 10 = 0";
  await store.sql(schema.trim().replace(/;$/, ""), database.insert(rows));
  await store.sql(copyAsDeadLetters(dead), `DELETE FROM oscpmqueue WHERE ${dead}`);
  const ms = await timeCpmqctl(store.url, ["init"]);
  const version = await store.sql("SELECT version FROM cpmq_version");
  if (version !== "2") throw new Error(`the upgrade left version ${version}`);
  await store.drop();
  return ms;
}

function operations(lab: Lab, database: Database, size: number): Series {
  const rows = lab.scaled(size);
  const store = once(async () => (await lab.filled(await database.make(), LIBCPMQ, 0)).store);
  const run = async (words: string, input = ""): Promise<number> =>
    timeCpmqctl((await store()).url, words.split(" "), input);
  const command =
    (words: string, input: () => string = () => ""): Trial =>
    async () => ({ messages: rows, median_ms: await run(words, input()) });
  const exported = (): string =>
    `name;class;id\r\n${Array.from({ length: rows }, (_, i) => `"a;b";7;${i + 1}.0\r\n`).join("")}`;

  /** The median of 100 pickups by one handle, after these commands. */
  const pickups =
    (queues: string, ...before: string[]): Trial =>
    async () => {
      for (const words of before) await run(words);
      return measure(cpmq("pickup"), { db: (await store()).url, queues, messages: 100 });
    };

  return {
    "create from an export": command("create Q0 - --id-column id --type-column class", exported),
    stats: command("stats"),
    "stats --by-type": command("stats --by-type"),
    doctor: async () => {
      await run("next Q0 --service bench");
      await run("reset --service bench");
      return command("doctor")();
    },
    find: command("find 500"),
    list: command("list"),
    "job: get-next": command("job std.GetNextCPMessage QueueNames=Q0 ServiceName=bench Flags=0"),
    reset: command("reset --service bench"),
    "pickup: plain": pickups("Q0"),
    "pickup: min-age": pickups("Q0", "queue set Q0 --min-age 1ms"),
    "pickup: max-wait": pickups("Q0", "queue unset Q0 min-age", "queue set Q0 --max-wait 1ms"),
    "pickup: exclusive": pickups("Q0", "queue unset Q0 max-wait", "queue set Q0 --exclusive on"),
    "dead retry --all": async () => {
      await (await store()).sql(copyAsDeadLetters("true"), "DELETE FROM oscpmqueue");
      return command("dead retry --all")();
    },
    "cancel --id": command("cancel Q0 --id 500"),
    "cancel --all": command("cancel Q0 --all"),
    "create --background": command(
      "create Q1 - --background --id-column id --type-column class",
      exported,
    ),
    "pickup: live beside background": async () => {
      await run("create Q1 - --type 8", Array.from({ length: 100 }, (_, i) => i).join("\n"));
      return pickups("Q1")();
    },
    "pickup: background": pickups("Q1"),
    "create in SQL": async () => {
      const start = performance.now();
      await (await store()).sql((database.create ?? database.insert)(rows));
      return { messages: rows, median_ms: Number((performance.now() - start).toFixed(2)) };
    },
    "upgrade from version 1": async () => ({
      messages: rows,
      median_ms: await timeUpgrade(database, rows),
    }),
  };
}

const SIZES = { "1k": 1000, "1m": 1_000_000 };

export const OPERATIONS: Scenarios = Object.fromEntries(
  Object.entries(DATABASES).flatMap(([name, database]) =>
    Object.entries(SIZES).map(([label, size]) => [
      `operations-${name}-${label}`,
      (lab: Lab) => operations(lab, database, size),
    ]),
  ),
);
