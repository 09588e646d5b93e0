// A preload for `node --import`. server-everything has no host option, so this makes every
// listen(port, callback) take a free loopback port instead, and announces it.
import { Server } from 'node:net';

const { listen } = Server.prototype;

Server.prototype.listen = function (_port, callback) {
  this.once('listening', () => console.error(`listening on http://127.0.0.1:${this.address().port}`));
  return listen.call(this, 0, '127.0.0.1', callback);
};
