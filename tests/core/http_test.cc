#include "core/http/http.h"

#include "tests/support/harness.h"

namespace cellcheck {
namespace {

const std::string kChunkedHead = "POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n";

// The request's length, when it arrives in pieces of the given size.
Result<size_t> RequestLength(std::string_view stream, size_t piece) {
  HttpReader reader(HttpReader::Kind::kRequest, 0);
  size_t taken = 0;
  while (!reader.Complete() && taken < stream.size()) taken += TRY(reader.Feed(stream.substr(taken, piece)));
  return reader.Complete() ? taken : 0;
}

TEST(HttpReader, EndsARequestAtItsLastByte) {
  for (const std::string& request : Strings{
           "GET / HTTP/1.0\r\n\r\n",
           "\r\nGET / HTTP/1.1\nHost: a\n\n",
           "POST / HTTP/1.1\r\nContent-Length: 5\r\n\r\n\n\r\n\r\n",
           "POST / HTTP/1.1\r\nTransfer-Encoding: gzip, Chunked\r\n\r\n0\r\n\r\n",
           kChunkedHead + "5;a=\"b\"\r\n\n\r\n\r\n\r\n0\r\nTrailer: c\r\n\r\n",
       }) {
    for (const size_t piece : {1, 2, 3, 7, 1000})
      EXPECT_EQ(Must(RequestLength(request + "GET /next HTTP/1.1\r\n\r\n", piece)), request.size()) << request;
  }
}

TEST(HttpReader, RefusesARequestWhoseEndIsAmbiguous) {
  Strings requests{"hello", "BREW / HTTP/1.1\r\n\r\n"};
  for (const char* fields : {"Content-Length: 1\r\nContent-Length: 1", "Content-Length: 1, 1", "Content-Length: +1",
                             "Content-Length : 1", "Transfer-Encoding: gzip", "Transfer-Encoding: chunked, gzip",
                             "Transfer-Encoding: chunked x", "Transfer-Encoding: gzip\r\nContent-Length: 1",
                             "Transfer-Encoding: chunked\r\nContent-Length: 1", "A: b\rC: d"})
    requests.push_back(std::string("POST / HTTP/1.1\r\n") + fields + "\r\n\r\n");
  for (const char* body :
       {"0\n\n", "0\r\n\n", "1\r\na\n", "1;a=\"\n", "1;a=\"\r\na\r\n0\r\n\r\n", "0x1\r\na\r\n0\r\n\r\n"})
    requests.push_back(kChunkedHead + body);
  requests.push_back(kChunkedHead + "1;" + std::string(kLongestHttpHead, 'a'));
  for (const std::string& request : requests) {
    for (const size_t piece : {1, 1000}) EXPECT_FALSE(RequestLength(request, piece)) << request.substr(0, 100);
  }
}

TEST(HttpReader, OnlyAResponseWithoutALengthEndsWithTheStream) {
  for (const std::string length : {"", "Content-Length: 3\r\n"}) {
    HttpReader reader(HttpReader::Kind::kResponse, 100);
    Must(reader.Feed("HTTP/1.1 200 OK\r\n" + length + "\r\nhi"));
    EXPECT_EQ(reader.Feed("").has_value(), length.empty());
    EXPECT_EQ(reader.Message().body, "hi");
  }
}

}  // namespace
}  // namespace cellcheck
