import { type Logger, pino, stdTimeFunctions } from 'pino';
import { isUnexpected, messageOf } from '../lib/errors.ts';
import { printable } from '../lib/text.ts';

export type { Logger };

export const LOG_LEVELS = ['debug', 'info', 'warn', 'error'] as const;
export const LOG_FORMATS = ['json', 'text'] as const;

/** How much may wait for a slow reader. */
const MAX_BACKLOG_BYTES = 1024 * 1024;

interface LogSettings {
  readonly logLevel: (typeof LOG_LEVELS)[number];
  readonly logFormat: (typeof LOG_FORMATS)[number];
}

/** Log an error by its message alone: the object may hold the request, and with it a token. */
export function createLogger({ logLevel, logFormat }: LogSettings, onDropped: () => void): Logger {
  // Lines are dropped, so that a blocked pipe or a full disk does not stop the controller.
  const write = (line: string): void => {
    if (process.stdout.writableLength > MAX_BACKLOG_BYTES) onDropped();
    else process.stdout.write(logFormat === 'json' ? line : asText(line), (error) => error && onDropped());
  };
  const formatters = { level: (level: string): object => ({ level }) };
  return pino({ level: logLevel, base: null, timestamp: stdTimeFunctions.isoTime, formatters }, { write });
}

/** Logs a failure that is being retried once, and again only if it changes or ends. */
export class FailureLog {
  readonly #log: Logger;
  readonly #recovery: string;
  /** A list and a watch fail in turn, so the last message alone would not do. */
  #recent: string[] = [];

  constructor(log: Logger, recovery: string) {
    this.#log = log;
    this.#recovery = recovery;
  }

  failed(error: unknown): void {
    const message = messageOf(error);
    if (this.#recent.includes(message)) this.#log.debug(message);
    else if (isUnexpected(error)) this.#log.error({ stack: error.stack }, message);
    else this.#log.warn(message);
    this.#recent = [message, ...this.#recent.filter((other) => other !== message)].slice(0, 4);
  }

  succeeded(): void {
    if (this.#recent.length > 0) this.#log.info(this.#recovery);
    this.#recent = [];
  }
}

function asText(line: string): string {
  const { time, level, msg, ...fields } = JSON.parse(line) as { time: string; level: string; msg: string };
  const pairs = Object.entries(fields).map(([key, value]) => ` ${key}=${JSON.stringify(value)}`);
  return `${printable(`${time} ${level.toUpperCase().padEnd(5)} ${msg}${pairs.join('')}`)}\n`;
}
