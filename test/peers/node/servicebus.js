// Enough of Service Bus for its real client to send to: an AMQP 1.0 listener
// that accepts any token and reports each message.
"use strict";

const rhea = require("rhea");
const { announce, report } = require("./peer");

const tokenNode = "$cbs";
const maxMessageSize = 256 * 1024; // the Standard tier's

const container = rhea.create_container();
container.sasl_server_mechanisms.enable_anonymous();

// The client drops a link unless the answer repeats the terms that it asked for.
function agree(link) {
  const { source, target, snd_settle_mode, rcv_settle_mode } = link.remote.attach;
  link.set_source({ address: source?.address });
  link.set_target({ address: target?.address });
  Object.assign(link.local.attach, { snd_settle_mode, rcv_settle_mode, max_message_size: maxMessageSize });
}

function acceptToken({ session, message }) {
  const replies = session.find_sender((link) => link.is_open() && link.target.address === message.reply_to);
  replies.send({
    correlation_id: message.message_id,
    application_properties: { "status-code": rhea.types.wrap_int(202), "status-description": "Accepted" },
  });
}

function enqueue({ receiver, message }) {
  report({
    queue: receiver.target.address,
    id: message.message_id,
    contentType: message.content_type,
    body: message.body?.content?.toString("base64"),
    scheduledAt: message.message_annotations?.["x-opt-scheduled-enqueue-time"],
  });
}

container.on("sender_open", ({ sender }) => agree(sender));
container.on("receiver_open", ({ receiver }) => agree(receiver));
container.on("message", (event) => (event.receiver.target.address === tokenNode ? acceptToken(event) : enqueue(event)));
// Tests kill their clients, so a broken connection is no fault.
container.on("disconnected", () => {});
container.on("error", (error) => console.error(error));

announce(container.listen({ host: "127.0.0.1", port: 0, tcp_no_delay: true }));
