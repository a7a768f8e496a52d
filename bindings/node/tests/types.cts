import { start } from "inlay";

export const port: Promise<number> = start().then((server) => server.port);
