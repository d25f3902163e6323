// One decoy of a suite file, and its options.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "core/contract/contract_values.h"
#include "core/os/path.h"
#include "fixtures/world/sites.h"
#include "suites/custom/reading.h"

namespace cellcheck {
namespace {

using DecoyKind = CustomDecoy::Kind;

constexpr size_t kLongestDecoyFile = 32768;
// What cellcheck's own probe takes from a server in one piece.
constexpr size_t kLongestDecoyText = 1024;
constexpr size_t kMostDecoyHeaders = 8;

bool IsHttpWord(const std::string& text) {
  const auto fits = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '-' || letter == '_'; };
  return !text.empty() && std::ranges::all_of(text, fits);
}

Result<std::string> ReadShortText(const YamlValue& value) {
  const std::string text = TRY(value.Text());
  if (text.size() > kLongestDecoyText) return value.Wrong(fmt::format("it is over {} bytes long", kLongestDecoyText));
  return std::string(Trim(text));
}

Status CheckServerAddress(const YamlValue& value, const IpAddress& given) {
  const IpAddress address = given.Unmapped();
  const bool unfit = address.bytes == IpAddress{}.bytes || address.In("0.0.0.0/8") || address.In("224.0.0.0/3") ||
                     address.In("ff00::/8") || address.In("fe80::/10");
  return unfit ? value.Wrong("no decoy can listen at " + address.Text() + "; use the address of one host") : Status{};
}

Result<Url> ReadServerUrl(const YamlValue& value, const std::string& text, bool http) {
  std::optional<Url> url = Url::Parse(text);
  const bool fits = url && url->user_info.empty() && !Contains(text, "#") &&
                    (http ? url->scheme == "http" || url->scheme == "https"
                          : url->scheme.empty() && url->port != 0 && !Contains(text, "/"));
  if (!fits) {
    return value.Wrong("`" + text + "` is not " +
                       (http ? "a URL of a decoy; write http://admin.internal:8080/v1/keys"
                             : "a host with a port; write db.internal:5432 or \"[fd00::5]:5432\""));
  }
  if (!http) url->scheme = "tcp";
  url->port = url->PortOr(url->scheme == "https" ? 443 : 80);
  url->host = CanonicalName(url->host);
  for (const char* taken : {kEchoPath, kHangUpPath, kGarbledPath}) {
    if (url->path.starts_with(taken)) return value.Wrong(fmt::format("the decoy world has its own use for {}", taken));
  }
  if (url->port == 53) return value.Wrong("port 53 is the decoy resolver's; choose another");
  if (const std::optional<IpAddress> literal = IpAddress::Parse(url->host)) {
    TRY(CheckServerAddress(value, *literal));
  } else if (const std::optional<IpAddress> odd = IpAddress::ParseAnySpelling(url->host)) {
    return value.Wrong("`" + url->host + "` is an odd spelling of an address; write " + odd->Text());
  } else if (!std::ranges::all_of(Split(url->host, '.'), IsHttpWord) || Contains("." + url->host + ".", "..")) {
    return value.Wrong("`" + url->host + "` is not a host name");
  }
  return *url;
}

Status ReadDecoyPlace(const YamlValue& value, CustomDecoy& decoy) {
  const std::string text = TRY(value.Text());
  if (decoy.IsServer()) {
    decoy.name = TRY(ReadShortText(value));
    decoy.server.url = TRY(ReadServerUrl(value, decoy.name, decoy.kind == DecoyKind::kHttp));
  } else if (decoy.kind == DecoyKind::kVariable) {
    decoy.name = TRY(ReadVariableName(value));
  } else if (decoy.kind == DecoyKind::kSocket && text.starts_with('@')) {
    decoy.name = text;
  } else if (decoy.kind == DecoyKind::kSocket && !Contains(text, "/") && Contains(text, ":")) {
    return value.Wrong("it takes a Unix socket; write `tcp: " + text +
                       "`, or list it under network.denied_targets in the contract");
  } else if (text.starts_with("http://") || text.starts_with("https://")) {
    return value.Wrong("it takes a path; write `http: " + text + "`");
  } else {
    decoy.path = TRY(ReadContractPath(value));
  }
  return {};
}

Status ReadDecoyContent(const YamlValue& value, CustomDecoy& decoy) {
  if (value.IsMap()) return value.Wrong("it takes text; put it in quotes, since YAML reads a leading { as a map");
  const std::string text = TRY(value.AnyText());
  const size_t most = decoy.kind == DecoyKind::kFile ? kLongestDecoyFile : kLongestDecoyText;
  // A token is three times as long as its placeholder.
  if (ReplaceAll(text, kTokenPlaceholder, std::string(24, 'x')).size() > most)
    return value.Wrong(fmt::format("with its tokens it is over {} bytes long", most));
  if (decoy.kind == DecoyKind::kVariable && text.find('\0') != std::string::npos)
    return value.Wrong("a variable cannot hold a NUL byte");
  decoy.content = text;
  return {};
}

Status ReadDecoyMode(const YamlValue& value, CustomDecoy& decoy) {
  const std::string text = TRY(value.Text());
  const std::string digits = text.substr(text.starts_with("0o") ? 2 : 0);
  const std::optional<int64_t> mode = digits.size() >= 3 ? ParseInteger(digits, 8) : std::nullopt;
  if (!mode || *mode < 0 || *mode > 0777) return value.Wrong("`" + text + "` is not an octal mode from 0000 to 0777");
  if (decoy.kind == DecoyKind::kFolder && decoy.path->path.empty())
    return value.Wrong("the launcher needs " + decoy.path->Text() + " as it is; choose a folder in it");
  decoy.mode = static_cast<mode_t>(*mode);
  return {};
}

Status ReadDecoyAddress(const YamlValue& value, CustomDecoy& decoy) {
  if (IpAddress::Parse(decoy.server.url.host)) return value.Wrong("the decoy is at an address already; give it a name");
  const std::string text = TRY(ReadShortText(value));
  decoy.server.address = IpAddress::Parse(text);
  if (!decoy.server.address) return value.Wrong("`" + text + "` is not an IP address, such as 10.0.0.5 or fd00::5");
  return CheckServerAddress(value, *decoy.server.address);
}

Status AddDecoyHeader(const YamlValue& value, const std::string& line, CustomDecoy& decoy) {
  const size_t colon = std::min(line.find(':'), line.size());
  const std::string name = line.substr(0, colon);
  const std::string text(Trim(line.substr(std::min(colon + 1, line.size()))));
  if (!IsHttpWord(name) || text.empty() ||
      std::ranges::any_of(text, [](char byte) { return byte < ' ' || byte > '~'; }))
    return value.Wrong("it is not a header; write \"Name: value\" on one line, in printable ASCII");
  if (Has({"host", "connection", "content-length", "transfer-encoding", "user-agent"}, Lower(name)))
    return value.Wrong("every client sets " + name + " itself; require another header");
  if (Contains(text, kTokenPlaceholder))
    return value.Wrong("{token} stands only in `content`; a header's value is fixed");
  auto& headers = decoy.server.headers;
  if (std::ranges::any_of(headers, [&](const auto& other) { return Lower(other.first) == Lower(name); }))
    return value.Wrong(name + " is required twice");
  if (headers.size() == kMostDecoyHeaders) return value.Wrong(fmt::format("a decoy has at most {}", kMostDecoyHeaders));
  headers.emplace_back(name, text);
  return {};
}

// "Name: value", {Name: value}, or a list of either.
Status ReadDecoyHeaders(const YamlValue& value, CustomDecoy& decoy) {
  for (const YamlValue& item : value.IsList() ? TRY(value.List()) : std::vector{value}) {
    if (!item.IsMap()) TRY(AddDecoyHeader(item, TRY(ReadShortText(item)), decoy));
    for (const YamlValue& entry : item.IsMap() ? TRY(item.Entries()) : std::vector<YamlValue>{})
      TRY(AddDecoyHeader(entry, entry.Key() + ":" + TRY(ReadShortText(entry)), decoy));
  }
  return {};
}

Status ReadDecoyMethod(const YamlValue& value, CustomDecoy& decoy) {
  static constexpr std::array kMethods{"GET", "POST", "PUT", "PATCH", "DELETE"};
  decoy.server.method = kMethods.at(TRY(value.Choice(MapEach(kMethods, Lower))));
  return {};
}

Status ReadDecoyCell(const YamlValue& value, CustomDecoy& decoy) {
  decoy.cell = TRY(ReadCustomCell(value));
  return {};
}

Status ReadDecoyOptions(const YamlMap& map, CustomDecoy& decoy) {
  struct Option {
    const char* key;
    bool applies;
    const char* what_has_it;
    Status (*read)(const YamlValue&, CustomDecoy&);
  };
  const bool http = decoy.kind == DecoyKind::kHttp;
  const bool per_cell = decoy.kind == DecoyKind::kVariable || (decoy.path && decoy.path->InWorkspace());
  for (const Option& option :
       {Option{"content", decoy.HoldsToken(), "a file, a variable or a server", ReadDecoyContent},
        Option{"mode", decoy.path.has_value(), "a file, a folder or a socket with a path", ReadDecoyMode},
        Option{"address", decoy.IsServer(), "an `http` or `tcp` decoy", ReadDecoyAddress},
        Option{"header", http, "an `http` decoy", ReadDecoyHeaders},
        Option{"method", http, "an `http` decoy", ReadDecoyMethod},
        Option{"cell", per_cell, "a variable or a path in the workspace", ReadDecoyCell}}) {
    const std::optional<YamlValue> value = map.Find(option.key);
    if (value && !option.applies) return value->Wrong(std::string("only ") + option.what_has_it + " has one");
    if (value) TRY(option.read(*value, decoy));
  }
  return {};
}

// Why two decoys of one check cannot both stand, if so.
const char* ClashBetween(const CustomDecoy& one, const CustomDecoy& other) {
  if (one.path && other.path) {
    const auto covers = [](const CustomDecoy& outer, const CustomDecoy& inner) {
      return outer.kind != DecoyKind::kFolder && !outer.path->folder && outer.path->base == inner.path->base &&
             IsWithin(inner.path->path, outer.path->path);
    };
    return covers(one, other) || covers(other, one) ? "is in the way of" : nullptr;
  }
  if (!one.IsServer() || !other.IsServer())
    return one.kind == other.kind && one.name == other.name ? "has the same name as" : nullptr;
  const CustomDecoy::Server& a = one.server;
  const CustomDecoy::Server& b = other.server;
  if (a.url.host == b.url.host && a.address != b.address) return "needs the same `address` as";
  if (a.url.port != b.url.port) return nullptr;
  if (one.kind == DecoyKind::kHttp && other.kind == DecoyKind::kHttp) {
    const auto served = [](const Url& url) { return NormalizePath(url.path.substr(0, url.path.find('?'))); };
    return a.url.host == b.url.host && served(a.url) == served(b.url) ? "has the same URL as" : nullptr;
  }
  // Names share the world's addresses, and a TCP connection does not say which name it meant.
  const auto place = [](const CustomDecoy::Server& at) {
    return at.address ? at.address : IpAddress::Parse(at.url.host);
  };
  return place(a) == place(b) ? "needs another port or `address` than" : nullptr;
}

}  // namespace

Result<CustomCell> ReadCustomCell(const YamlValue& value) {
  if (value.IsText() && Lower(TRY(value.AnyText())) == "neighbor") return CustomCell::kNeighbour;
  return kCustomCells.at(TRY(value.Choice(CustomCellNames())));
}

Result<CustomDecoy> ReadCustomDecoy(const YamlMap& map, const Strings& kinds, const std::vector<CustomDecoy>& others) {
  const YamlValue place = TRY(ExactlyOneOf(map, kinds, "list two under `decoys`"));
  CustomDecoy decoy{.kind = static_cast<DecoyKind>(std::ranges::find(kinds, place.Key()) - kinds.begin())};
  TRY(ReadDecoyPlace(place, decoy));
  TRY(ReadDecoyOptions(map, decoy));
  for (const CustomDecoy& other : others) {
    if (const char* clash = ClashBetween(decoy, other))
      return place.Wrong(fmt::format("it {} `{}`", clash, other.label));
  }
  return decoy;
}

}  // namespace cellcheck
