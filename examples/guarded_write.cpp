#include <hustings/hustings.hpp>
#include <iostream>

int main(int argc, char** argv) {
  hustings::Client client({.servers = argc > 1 ? argv[1] : "zk1,zk2,zk3"});
  const hustings::Lock lock = hustings::Mutex(client, "/invoices/lock").lock();
  try {
    if (!client.get("/invoices/last")) client.create("/invoices/last", "0");
    const std::string next = std::to_string(std::stoi(client.get("/invoices/last")->data) + 1);
    client.commit(hustings::Transaction()
                      .guard(lock.lease())
                      .set("/invoices/last", next)
                      .create("/invoices/" + next, "for order 17"));
    std::cout << "wrote invoice " << next << '\n';
  } catch (const hustings::Error& error) {
    const bool in_doubt = error.code() == hustings::Errc::unknown_outcome;
    std::cerr << error.what() << (in_doubt ? "; look for the invoice before retrying\n" : "\n");
    return 1;
  }
}
