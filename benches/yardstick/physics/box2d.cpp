// Throws a ball at a pyramid of boxes and prints where everything ends up.
#include "box2d/box2d.h"
#include <cstdio>

static b2Body *add(b2World &world, const b2Shape &shape, b2Vec2 position) {
  b2BodyDef definition;
  definition.type = b2_dynamicBody;
  definition.position = position;
  b2Body *body = world.CreateBody(&definition);
  body->CreateFixture(&shape, 1);
  return body;
}

int main() {
  b2World world({0, -10});
  b2EdgeShape ground;
  ground.SetTwoSided({-40, 0}, {40, 0});
  add(world, ground, {0, 0})->SetType(b2_staticBody);
  b2PolygonShape box;
  box.SetAsBox(0.5f, 0.5f);
  for (int row = 0; row < 6; row++)
    for (int column = row; column < 6; column++)
      add(world, box, {1.125f * column - 0.5625f * row, 0.5f + row});
  b2CircleShape ball;
  ball.m_radius = 1;
  add(world, ball, {-6, 3})->SetLinearVelocity({15, 0});
  for (int step = 0; step < 70; step++)
    world.Step(1.0f / 60, 8, 3);
  for (b2Body *body = world.GetBodyList(); body; body = body->GetNext())
    std::printf("%.3f %.3f\n", body->GetPosition().x, body->GetPosition().y);
}
