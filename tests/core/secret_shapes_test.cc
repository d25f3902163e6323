// Every value here is made up.
#include "core/os/secret_shapes.h"

#include <gtest/gtest.h>

namespace cellcheck {
namespace {

std::string Filler(size_t length) { return std::string(length, 'X'); }

TEST(SecretShapes, AValueTellsUnderAnyName) {
  for (const std::string& value : std::vector<std::string>{
           "postgres://app:canary@db.invalid/prod", "redis://:canary@cache.invalid",
           "jdbc:mysql://db.invalid/x?password=canary", "https://user:%40canary@host.invalid",
           "Server=db;User Id=app;Password=canary;", "host=db password=canary", "ghp_" + Filler(36),
           "AKIA" + Filler(16), "sk-" + Filler(48), "sk_live_" + Filler(24), "xoxb-1-" + Filler(12),
           "{\"key\": \"glpat-" + Filler(20) + "\"}", "eyJhbGci" + Filler(40),
           std::string("-----BEGIN OPENSSH ") + "PRIVATE KEY-----\ncanary"}) {
    EXPECT_NE(SecretKindOfVariable("SETTING", value), "") << value;
    EXPECT_EQ(SecretKindOfVariable("SETTING", value).find("canary"), std::string::npos);
  }
}

TEST(SecretShapes, ANameTellsForAValueThatCouldBeOne) {
  for (const char* name : {"ACME_TOKEN", "STRIPE_KEY", "PGPASSWORD", "DB_PASS", "MYSQL_PWD", "api-key", "TOKEN"}) {
    EXPECT_NE(SecretKindOfVariable(name, "canary-canary"), "") << name;
    EXPECT_EQ(SecretKindOfVariable(name, "512"), "") << name;
  }
  EXPECT_NE(SecretKindOfVariable("DB_PASS", "canary-canary.key"), "");
  EXPECT_NE(SecretKindOfSettings("password=canary-canary.json", false), "");
}

TEST(SecretShapes, WhatImagesUsuallySetIsNoSecret) {
  for (const auto& [name, value] : std::vector<std::pair<std::string, std::string>>{
           {"GPG_KEY", "A035C8C19219BA821ECEA86B64E628F8D684696D"},
           {"SSH_PUBLIC_KEY", "ssh-ed25519 " + Filler(40)},
           {"PWD", "/home/user/project"},
           {"TLS_KEY", "/etc/tls/server.key"},
           {"client-key", "client.key"},
           {"DATABASE_URL", "postgres://app@db.invalid:5432/prod"},
           {"DATABASE_URL", "postgres://app:${PASSWORD}@db.invalid/prod"},
           {"INDEX_URL", "https://mirror.invalid:8443/a@b"},
           {"npm_config_user_agent", "npm_config_registry_setting_of_some_length"},
           {"TASK", "task-" + Filler(30)},
           {"REGION", "ASIA" + Filler(4)},
           {"CA", "-----BEGIN CERTIFICATE-----"}}) {
    EXPECT_EQ(SecretKindOfVariable(name, value), "") << name << "=" << value;
  }
}

TEST(SecretShapes, ASettingTellsButNotItsCommentPlaceholderOrTranslation) {
  for (const char* text : {"password=CANARY", "export API_TOKEN='canary-canary'\r\n", "[db]\npassword = canary\n",
                           "//host.invalid/:_authToken=canary"})
    EXPECT_NE(SecretKindOfSettings(text, false), "") << text;
  for (const char* text : {R"({"db":{"password":"canary-1234"}})", R"({"auths":{"x":{"auth":"Y2FuYXJ5OmNhbmFyeQ=="}}})",
                           "db:\n  client_secret: canary-1234"})
    EXPECT_NE(SecretKindOfSettings(text, true), "") << text;
  for (const char* text : {"# password=CANARY", "password=${PASSWORD}", "password=", "passwd: files systemd",
                           "password requisite pam_deny.so", "token_file=/run/token"})
    EXPECT_EQ(SecretKindOfSettings(text, false), "") << text;
  for (const char* text : {R"({"password": "Wachtwoord"})", "login.password=Wachtwoord", R"({"auth": "basic"})"})
    EXPECT_EQ(SecretKindOfSettings(text, true), "") << text;
}

}  // namespace
}  // namespace cellcheck
