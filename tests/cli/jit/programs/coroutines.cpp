// A generator, whose frame lives on between its values.
#include <coroutine>
#include <cstdio>

struct Numbers {
  struct promise_type {
    int Value;
    Numbers get_return_object() { return {Handle::from_promise(*this)}; }
    std::suspend_always initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    std::suspend_always yield_value(int Next) {
      return Value = Next, std::suspend_always();
    }
    void return_void() {}
    void unhandled_exception() { throw; }
  };
  using Handle = std::coroutine_handle<promise_type>;
  Handle Own;
  ~Numbers() { Own.destroy(); }
};

Numbers squares(int Count) {
  for (int Root = 0; Root < Count; Root++)
    co_yield Root *Root;
}

int main() {
  int Sum = 0;
  const Numbers All = squares(100);
  for (All.Own.resume(); !All.Own.done(); All.Own.resume())
    Sum += All.Own.promise().Value;
  std::printf("%d\n", Sum);
}
