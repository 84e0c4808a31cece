// OpenCode has no command hooks. This plugin runs `swarm_hook opencode` where another client would run a hook, and
// keeps a file of token counts. OpenCode takes every export for a plugin, so there is only one.

import { spawnSync } from "node:child_process";
import { appendFileSync, mkdirSync } from "node:fs";
import { join } from "node:path";

/**
 * @typedef {Record<string, string | Record<string, string>>} Permissions
 * @typedef {{ input: number, output: number, reasoning: number, cache: { read: number, write: number } }} Tokens
 * @typedef {object} Message
 * @property {string} id
 * @property {string} sessionID
 * @property {string} role
 * @property {string} agent
 * @property {string} providerID
 * @property {string} modelID
 * @property {string} [variant]
 * @property {string} [finish]
 * @property {unknown} [error]
 * @property {unknown} [summary] On an assistant's message, it marks a compaction.
 * @property {{ created: number, completed?: number }} time
 * @property {Tokens} tokens
 * @typedef {{ type: "session.created" | "session.updated", properties: { info: { id: string, parentID?: string } } }
 *   | { type: "message.updated", properties: { info: Message } }
 *   | { type: "session.idle" | "session.compacted", properties: { sessionID: string } }} BusEvent
 * @typedef {{ denial?: string, context?: string, goOn?: string }} Reply
 * @typedef {{ session: { promptAsync(request: object): Promise<unknown> } }} Client
 */

const DENIED = 2;
const TIMEOUT_MS = 60_000;

/**
 * Runs the hook. One that is missing, fails or hangs gives an empty reply, and so denies nothing. It blocks, since
 * OpenCode does not wait for the handler of an event.
 * @param {string} program
 * @param {{ cwd: string, [field: string]: unknown }} payload
 * @returns {Reply}
 */
function runHook(program, payload) {
  const input = JSON.stringify(payload);
  try {
    const ran = spawnSync(program, ["opencode"], { input, cwd: payload.cwd, encoding: "utf8", timeout: TIMEOUT_MS });
    if (ran.status === DENIED) return { denial: ran.stderr.trim() };
    const reply = JSON.parse(ran.stdout || "{}");
    return { context: reply.hookSpecificOutput?.additionalContext, goOn: reply.reason };
  } catch {
    return {};
  }
}

/**
 * The last rule that matches wins in OpenCode, so ours go in front of the user's.
 * @template {string | Record<string, string>} Rule
 * @param {Record<string, Rule>} ours
 * @param {Record<string, Rule>} theirs
 * @returns {Record<string, Rule>}
 */
function underneath(ours, theirs) {
  if ("*" in theirs) return theirs;
  const rules = Object.fromEntries(Object.entries(ours).filter(([name]) => !(name in theirs)));
  for (const [name, their] of Object.entries(theirs)) {
    const our = ours[name];
    const canMerge = our !== undefined && typeof their === "object";
    rules[name] = canMerge
      ? /** @type {Rule} */ (underneath(typeof our === "string" ? { "*": our } : our, their))
      : their;
  }
  return rules;
}

/** One line of counts for each finished request, in the worker's folder. It holds no text of the conversation. */
class UsageFile {
  /** @type {string | undefined} Unset when there is no such folder, or it cannot be written. */
  path;
  /** @type {Map<string, number>} The context limit of each model that has been called. */
  windows = new Map();
  /** @type {Set<string>} */
  counted = new Set();

  /** @param {string | undefined} session */
  constructor(session) {
    if (!session) return;
    const path = join(session, "opencode", `${Date.now()}-${process.pid}.jsonl`);
    try {
      mkdirSync(join(session, "opencode"), { recursive: true });
      appendFileSync(path, "");
      this.path = path;
    } catch {
      // The gate matters more than the counts.
    }
  }

  /**
   * @param {Message} message
   * @param {boolean} isSubagent
   */
  add({ id, time, providerID, modelID, tokens }, isSubagent) {
    if (!this.path || this.counted.has(id)) return;
    const line = {
      id,
      at: new Date(time.created).toISOString(),
      model: modelID,
      input: tokens.input + tokens.cache.write,
      cached: tokens.cache.read,
      output: tokens.output + tokens.reasoning,
      window: this.windows.get(`${providerID}/${modelID}`) || null,
      is_subagent: isSubagent,
    };
    try {
      appendFileSync(this.path, `${JSON.stringify(line)}\n`);
      this.counted.add(id);
    } catch {
      // A full disk must not end the agent.
    }
  }
}

/**
 * @param {{ client: Client, directory: string }} opencode
 * @param {{ program?: string, permissions?: Permissions }} [options]
 */
export default async function swarmHandoff({ client, directory }, { program = "swarm_hook", permissions = {} } = {}) {
  const usage = new UsageFile(process.env.SWARMFORGE_SESSION);
  /** @type {Set<string>} The sessions of subagents. */
  const subagents = new Set();
  /** @type {Map<string, string>} By session, the message that has ended its present turn. */
  const lastWords = new Map();
  /** @type {Set<string>} The sessions whose present turn we have kept going. */
  const continued = new Set();
  /** @type {Map<string, string>} By the id of the tool call. */
  const warnings = new Map();

  /** @type {(event: string, fields: object) => Reply} */
  const hook = (event, fields) =>
    runHook(program, { hook_event_name: event, transcript_path: usage.path, cwd: directory, ...fields });

  let start = hook("SessionStart", { source: "startup" });
  let hasHadSession = false;

  /**
   * Adds a prompt if mail waits. It comes with the model's last word, so that the pane is hardly idle in between.
   * @param {Message} last
   */
  async function endTurn({ id, sessionID, agent, providerID, modelID, variant }) {
    if (lastWords.get(sessionID) === id) return;
    lastWords.set(sessionID, id);
    const { goOn } = hook("Stop", { session_id: sessionID, stop_hook_active: continued.delete(sessionID) });
    if (!goOn) return;
    continued.add(sessionID);
    const body = { agent, model: { providerID, modelID }, variant, parts: [{ type: "text", text: goOn }] };
    await client.session.promptAsync({ path: { id: sessionID }, body });
  }

  return {
    /** @param {{ permission?: Permissions }} config */
    async config(config) {
      config.permission = underneath(permissions, config.permission ?? {});
    },

    /** @param {{ model: { id: string, providerID: string, limit?: { context?: number } } }} request */
    async "chat.params"({ model }) {
      usage.windows.set(`${model.providerID}/${model.id}`, model.limit?.context ?? 0);
    },

    /** @type {(request: { sessionID?: string }, prompt: { system: string[] }) => Promise<void>} */
    async "experimental.chat.system.transform"({ sessionID }, { system }) {
      const { context } = start;
      if (context && sessionID && !subagents.has(sessionID)) system.push(context);
    },

    /** @param {{ sessionID: string }} compaction */
    async "experimental.session.compacting"({ sessionID }) {
      hook("PreCompact", { session_id: sessionID });
    },

    /** @type {(call: { tool: string, sessionID: string, callID: string }, input: { args: unknown }) => Promise<void>} */
    async "tool.execute.before"({ tool, sessionID, callID }, { args }) {
      const { denial, context } = hook("PreToolUse", {
        session_id: sessionID,
        tool_name: tool,
        tool_input: args,
      });
      if (denial) throw new Error(denial);
      if (context) warnings.set(callID, context);
    },

    /** @type {(call: { callID: string }, result?: { output?: string }) => Promise<void>} */
    async "tool.execute.after"({ callID }, result) {
      const warning = warnings.get(callID);
      warnings.delete(callID);
      if (warning && typeof result?.output === "string") result.output += `\n\n${warning}`;
    },

    /** @param {{ event: BusEvent }} published */
    async event({ event: { type, properties } }) {
      if (type === "session.created" || type === "session.updated") {
        const { id, parentID } = properties.info;
        if (parentID) {
          subagents.add(id);
          return;
        }
        if (type === "session.created" && hasHadSession)
          start = hook("SessionStart", { session_id: id, source: "clear" });
        hasHadSession = true;
      } else if (type === "message.updated") {
        const message = properties.info;
        if (message.role !== "assistant" || !message.time.completed) return;
        const isSubagent = subagents.has(message.sessionID);
        usage.add(message, isSubagent);
        if (message.finish === "stop" && !message.error && !message.summary && !isSubagent) await endTurn(message);
      } else if (type === "session.compacted" && !subagents.has(properties.sessionID)) {
        start = hook("SessionStart", { session_id: properties.sessionID, source: "compact" });
      } else if (type === "session.idle" && !subagents.has(properties.sessionID)) {
        if (lastWords.delete(properties.sessionID)) return;
        // The turn has failed, or the user has stopped it. The hook is told, and the turn stays ended.
        continued.delete(properties.sessionID);
        hook("Stop", { session_id: properties.sessionID, stop_hook_active: true });
      }
    },
  };
}
