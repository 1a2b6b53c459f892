// Parses the requests of a connection that stays open, as a web server does.
#include "http_parser.h"
#include "workload.h"

static const char requests[] =
    "GET /status/sensors.html?unit=metric&page=2 HTTP/1.1\r\n"
    "Host: gateway.example\r\nConnection: keep-alive\r\n"
    "User-Agent: Mozilla/5.0 (X11; Linux armv7l; rv:102.0) Firefox/102.0\r\n"
    "Accept: text/html,application/xhtml+xml,application/xml;q=0.9\r\n"
    "Accept-Language: en-GB,en;q=0.5\r\nAccept-Encoding: gzip, deflate\r\n\r\n"
    "PUT /api/v1/pumps/3/speed HTTP/1.1\r\nHost: gateway.example\r\n"
    "Content-Type: application/json\r\nContent-Length: 12\r\n\r\n{\"rpm\":1450}"
    "POST /api/v1/log HTTP/1.1\r\nHost: gateway.example:8080\r\n"
    "Transfer-Encoding: chunked\r\n\r\n"
    "c\r\npump started\r\n10\r\n, valve 2 opened\r\n0\r\n\r\n";

static int note(http_parser *parser, const char *text, size_t size) {
  workload_hash = 31 * workload_hash + size + *text;
  return 0;
}

static int note_url(http_parser *parser, const char *text, size_t size) {
  struct http_parser_url url;
  http_parser_url_init(&url);
  REQUIRE(!http_parser_parse_url(text, size, 0, &url));
  return note(parser, text, url.field_data[UF_PATH].len);
}

int main(void) {
  http_parser_settings settings = {.on_url = note_url,
                                   .on_header_field = note,
                                   .on_header_value = note,
                                   .on_body = note};
  http_parser parser;
  http_parser_init(&parser, HTTP_REQUEST);
  size_t size = sizeof requests - 1;
  for (int round = 0; round < 800; round++)
    REQUIRE(http_parser_execute(&parser, &settings, requests, size) == size);
  return print_hash();
}
