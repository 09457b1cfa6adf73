import type { Socket } from "node:net";
import { PassThrough } from "node:stream";
import { Channel } from "../../../../src/hosts/hook/resident/channel";

function bytesOf(...messages: object[]) {
  let bytes!: Buffer;
  const socket = { on: () => undefined, write: (written: Buffer) => (bytes = written) };
  new Channel(socket as unknown as Socket).send(...messages);
  return bytes;
}

function receiving(bytes: Buffer, chunkSize: number) {
  const stream = new PassThrough();
  const channel = new Channel(stream as unknown as Socket);
  for (let at = 0; at < bytes.length; at += chunkSize) stream.write(bytes.subarray(at, at + chunkSize));
  stream.end();
  return channel;
}

test.each([1, 3, 1000])("messages arrive whole in chunks of %i bytes", async (chunkSize) => {
  const channel = receiving(bytesOf({ cwd: "/größer" }, Buffer.from("🙂\n🙂"), Buffer.alloc(0)), chunkSize);
  expect(await channel.receive()).toEqual({ cwd: "/größer" });
  expect(await channel.receiveText()).toBe("🙂\n🙂");
  expect(await channel.receiveText()).toBe("");
  expect(await channel.receiveText()).toBeUndefined();
});

test("a message that is cut short anywhere is not received", async () => {
  const bytes = bytesOf(Buffer.from("rm -r build/cache"));
  for (let length = 0; length < bytes.length; length++)
    expect(await receiving(bytes.subarray(0, length), 5).receiveText()).toBeUndefined();
});
