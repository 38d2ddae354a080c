#pragma once

#include <string>
#include <string_view>

#include "agent/io/file.h"

namespace cpuwarden::test {

// On a port of the kernel's choice. Accepting never blocks.
UniqueFd listen_on_loopback();
int port_of(const UniqueFd& socket);
// Names the API server that listens there.
std::string kubeconfig_for(const UniqueFd& listener);
bool is_listening(int port);
// With a small receive buffer, so that not reading stalls the server soon.
UniqueFd connect_to_loopback(int port);
// The peer may have hung up, which is no error here.
void send_text(const UniqueFd& socket, std::string_view text);
// Up to `end`, or all that comes before the peer hangs up.
std::string receive_text(const UniqueFd& socket, std::string_view end = {});

}  // namespace cpuwarden::test
