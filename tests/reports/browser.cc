#include "tests/reports/browser.h"

#include "reports/views/json_text.h"

namespace cellcheck {

Browser::Browser() {
  Pipe commands = Must(MakePipe());
  Pipe replies = Must(MakePipe());
  // The PID namespace ends every one of its processes with the first. In there it is root, and has no sandbox of its
  // own.
  process_ = Must(Spawn({{"unshare", "--map-root-user", "--net", "--pid", "--kill-child", "--mount-proc", "env",
                          "HOME=" + profile_.Path(), "TMPDIR=" + profile_.Path(), "chromium", "--headless",
                          "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--disable-background-networking",
                          "--window-size=1200,900", "--remote-debugging-pipe", "--user-data-dir=" + profile_.Path()}},
                        {.descriptors = {{commands.read.Get(), 3}, {replies.write.Get(), 4}}}));
  commands_ = std::move(commands.write);
  replies_ = std::move(replies.read);
  replies.write.Close();
  const Json target = Json::parse(Call("Target.createTarget", R"({"url": "about:blank"})"));
  session_ =
      Json::parse(Call("Target.attachToTarget", Json{{"targetId", target.at("targetId")}, {"flatten", true}}.dump()))
          .at("sessionId");
}

std::string Browser::Call(const std::string& method, const std::string& parameters) {
  Json command{{"id", ++calls_}, {"method", method}, {"params", Json::parse(parameters)}};
  if (!session_.empty()) command["sessionId"] = session_;
  Must(WriteAll(commands_.Get(), command.dump() + '\0'));
  const Deadline deadline = After(120s);
  while (true) {
    const size_t end = unread_.find('\0');
    if (end == std::string::npos) {
      const std::string more = WaitReadable(replies_.Get(), deadline) ? Must(ReadSome(replies_.Get())) : "";
      if (more.empty()) throw std::runtime_error("Chromium did not answer " + method);
      unread_ += more;
      continue;
    }
    const Json reply = Json::parse(unread_.substr(0, end));
    unread_.erase(0, end + 1);
    if (reply.value("id", 0) != calls_) continue;
    if (!reply.contains("result")) throw std::runtime_error(reply.dump());
    return reply["result"].dump();
  }
}

void Browser::Open(const std::string& file) {
  Call("Page.navigate", Json{{"url", "file://" + file}}.dump());
  // A page without scripts has no events, so this asks until it knows.
  const Deadline deadline = After(120s);
  while (Evaluate("document.readyState == 'complete' && location.pathname == " + Json(file).dump()) != "true") {
    if (Passed(deadline)) throw std::runtime_error("Chromium did not load " + file);
  }
}

void Browser::Prefer(const std::string& scheme) {
  Call("Emulation.setEmulatedMedia", R"({"features": [{"name": "prefers-color-scheme", "value": ")" + scheme + "\"}]}");
}

void Browser::Print() {
  Call("Emulation.setEmulatedMedia",
       R"({"media": "print", "features": [{"name": "prefers-color-scheme", "value": "dark"}]})");
  Evaluate("dispatchEvent(new Event('beforeprint'))");
}

void Browser::Resize(int width) {
  Call("Emulation.setDeviceMetricsOverride",
       Json{{"width", width}, {"height", 800}, {"deviceScaleFactor", 1}, {"mobile", false}}.dump());
}

void Browser::ForbidScripts() { Call("Emulation.setScriptExecutionDisabled", R"({"value": true})"); }

std::string Browser::Evaluate(const std::string& expression) {
  const Json reply = Json::parse(Call(
      "Runtime.evaluate", Json{{"expression", expression}, {"returnByValue", true}, {"awaitPromise", true}}.dump()));
  if (reply.contains("exceptionDetails")) throw std::runtime_error(reply.dump());
  return reply.at("result").value("value", Json()).dump();
}

void Browser::Click(const std::string& selector) {
  Evaluate("document.querySelector(" + Json(selector).dump() + ").scrollIntoView({block: 'center'})");
  Json event = Json::parse(
      Evaluate("(box => ({x: box.x + box.width / 2, y: box.y + box.height / 2, button: 'left', clickCount: 1}))"
               "(document.querySelector(" +
               Json(selector).dump() + ").getBoundingClientRect())"));
  for (const char* type : {"mousePressed", "mouseReleased"}) {
    event["type"] = type;
    Call("Input.dispatchMouseEvent", event.dump());
  }
}

void Browser::Type(const std::string& text) { Call("Input.insertText", Json{{"text", text}}.dump()); }

void Browser::Press(const std::string& key) {
  Json event{{"type", "keyDown"}, {"key", key}, {"windowsVirtualKeyCode", key == "Tab" ? 9 : 13}};
  if (key == "Enter") event["text"] = "\r";
  Call("Input.dispatchKeyEvent", event.dump());
  event["type"] = "keyUp";
  Call("Input.dispatchKeyEvent", event.dump());
}

}  // namespace cellcheck
