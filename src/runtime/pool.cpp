#include "runtime/pool.hpp"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <list>
#include <mutex>
#include <system_error>
#include <vector>

#include "runtime/system.hpp"

namespace hustings::runtime {

using namespace std::chrono_literals;

struct Pool::Shared : std::enable_shared_from_this<Shared> {
  struct Worker {
    std::thread thread;
    std::condition_variable wake;
    bool busy = false;
  };
  using Workers = std::list<Worker>;

  std::mutex mutex;
  std::deque<std::function<void()>> tasks;
  Workers workers;
  /// A stack, so that one thread stays warm and the rest time out.
  std::vector<Worker*> sleeping;
  /// Those on their way to the queue. One is enough: it calls the next if it leaves work behind.
  std::size_t coming = 0;
  bool spawning = false;
  bool closed = false;

  void call_worker() {
    if (tasks.empty() || coming > 0) return;
    // Pausing first keeps a burst of quick tasks from starting hundreds of threads.
    if (sleeping.empty()) return spawn(1ms);
    ++coming;
    sleeping.back()->wake.notify_one();
    sleeping.pop_back();
  }

  void spawn(std::chrono::milliseconds pause) {
    if (spawning) return;
    const auto worker = workers.emplace(workers.end());
    try {
      worker->thread = start_thread("hustings-work", [self = shared_from_this(), worker, pause] {
        std::this_thread::sleep_for(pause);
        self->work(worker);
      });
      spawning = true;
    } catch (const std::system_error&) {
      workers.erase(worker);
      if (workers.empty()) throw;  // Otherwise the task waits for a thread that exists.
    }
  }

  void work(Workers::iterator self) {
    std::unique_lock lock(mutex);
    spawning = false;
    do {
      self->busy = true;
      while (!tasks.empty()) {
        auto task = std::move(tasks.front());
        tasks.pop_front();
        call_worker();
        lock.unlock();
        std::exchange(task, nullptr)();
        lock.lock();
      }
      self->busy = false;
    } while (sleep(*self, lock));
    if (self->thread.joinable()) self->thread.detach();
    workers.erase(self);
  }

  /// False when the thread should end.
  bool sleep(Worker& self, std::unique_lock<std::mutex>& lock) {
    sleeping.push_back(&self);
    const auto called = [&] { return std::ranges::find(sleeping, &self) == sleeping.end(); };
    const auto woken = [&] { return closed || called(); };
    if (!self.wake.wait_for(lock, 200ms, woken) && workers.size() == 1) self.wake.wait(lock, woken);
    if (std::erase(sleeping, &self) > 0) return false;
    --coming;
    return true;
  }
};

Pool::Pool() : shared_(std::make_shared<Shared>()) {
  const std::lock_guard lock(shared_->mutex);
  shared_->spawn(0ms);
}

Pool::~Pool() {
  std::vector<std::thread> idle;
  {
    const std::lock_guard lock(shared_->mutex);
    shared_->closed = true;
    for (Shared::Worker& worker : shared_->workers) {
      worker.wake.notify_one();
      if (!worker.busy && shared_->tasks.empty()) idle.push_back(std::move(worker.thread));
    }
  }
  for (std::thread& thread : idle) thread.join();
}

void Pool::post(std::function<void()> task) {
  const std::lock_guard lock(shared_->mutex);
  shared_->tasks.push_back(std::move(task));
  shared_->call_worker();
}

}  // namespace hustings::runtime
