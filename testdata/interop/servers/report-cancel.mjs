// A preload for `node --import`. server-everything's tools ignore cancellation, so this reports on
// stderr when the SDK aborts one. Otherwise a lost cancellation would look like a delivered one.
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';

const { registerTool } = McpServer.prototype;

McpServer.prototype.registerTool = function (name, config, handler) {
  return registerTool.call(this, name, config, (...args) => {
    const { signal } = args.at(-1);
    signal.addEventListener('abort', () => console.error(`cancelled ${name}: ${signal.reason}`));
    return handler(...args);
  });
};
